// What x86 needs beside LLVM's back end. Each source file explains its part.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless::x86 {

void lower_math_to_sleef(llvm::Module& module, const TargetDescription& target);

void narrow_products(Kernel& kernel);
void lower_masks(Kernel& kernel);
void cut_long_blocks(Kernel& kernel);

} // namespace cliffless::x86
