// What LLVM's AMDGPU back end leaves to its front ends. Each source file explains its part.
#pragma once

#include "compiler/ir/kernel.hpp"

#include <llvm/IR/Module.h>
#include <llvm/TargetParser/TargetParser.h>

namespace cliffless::amdgpu {

inline llvm::AMDGPU::IsaVersion version_of(const TargetDescription& target) {
  return llvm::AMDGPU::getIsaVersion(target.cpu);
}

inline unsigned wavefront_size(const TargetDescription& target) {
  return version_of(target).Major >= 10 ? 32 : 64;
}

void lower_math_to_ocml(llvm::Module& module, const TargetDescription& target);
void lower_synchronization(llvm::Function& kernel, unsigned wavefront_size);

/// Whether the kernel needs amdgpu_abi::output.
bool has_output(const llvm::Module& module);
void lower_output(llvm::Module& module);
/// Defines the function that lower_output() calls. It is too long to inline.
void link_output(llvm::Module& module);

} // namespace cliffless::amdgpu
