// What LLVM's NVPTX back end leaves out or gets wrong. Each source file explains its part.
#pragma once

#include "compiler/ir/kernel.hpp"

#include <llvm/IR/Module.h>

namespace cliffless::nvptx {

inline constexpr unsigned warp_size = 32;

/// 90 for sm_90.
inline unsigned architecture_of(const TargetDescription& target) {
  unsigned version = 0;
  if (llvm::StringRef cpu = target.cpu; cpu.consume_front("sm_")) cpu.consumeInteger(10, version);
  return version;
}

void lower_math_to_libdevice(llvm::Module& module, const TargetDescription& target);
void lower_output(llvm::Module& module);
void lower_group_operations(llvm::Function& kernel);
void merge_warp_updates(llvm::Function& kernel);
/// Gives atomic operations the order, the scope and the arithmetic that the IR asks for.
void lower_atomics(llvm::Function& kernel);

void prefetch_streams(Kernel& kernel);
void select_dot_products(Kernel& kernel);
void test_after_step(Kernel& kernel);
void hide_constants_from_approximations(llvm::Function& function);

/// Makes the truncation explicit in each store of fewer bits than its register has.
std::string truncate_before_stores(std::string_view ptx);

/// Selects floats as bits, if the code has a constant -0.
std::string keep_negative_zeros(llvm::StringRef ptx);

} // namespace cliffless::nvptx
