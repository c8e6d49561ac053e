// What LLVM's AMDGPU back end leaves to its front ends. Each source file explains its part.
#pragma once

#include "compiler/ir/kernel.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/TargetParser.h>

namespace cliffless::amdgpu {

inline llvm::AMDGPU::IsaVersion version_of(const TargetDescription& target) {
  return llvm::AMDGPU::getIsaVersion(target.cpu);
}

inline unsigned wavefront_size(const TargetDescription& target) {
  return version_of(target).Major >= 10 ? 32 : 64;
}

/// A scalar register has one value for the whole wavefront.
enum class RegisterKind : bool { vector, scalar };

/// The same value in a register, of which LLVM knows nothing. Its code generator mishandles
/// llvm.arithmetic.fence.
inline llvm::Value* opaque(llvm::IRBuilderBase& b, llvm::Value* value,
                           RegisterKind kind = RegisterKind::vector) {
  const char* constraints = kind == RegisterKind::vector ? "=v,0" : "=s,0";
  auto* type = llvm::FunctionType::get(value->getType(), value->getType(), false);
  llvm::CallInst* same =
      b.CreateCall(llvm::InlineAsm::get(type, "", constraints, /*hasSideEffects=*/false), value);
  same->setDoesNotAccessMemory();
  same->setDoesNotThrow();
  same->addFnAttr(llvm::Attribute::WillReturn);
  return same;
}

void lower_math_to_ocml(llvm::Module& module, const TargetDescription& target);
void lower_synchronization(llvm::Function& kernel, unsigned wavefront_size);
/// Needs the address spaces to have been inferred.
void keep_float_updates_apart(llvm::Function& function);
void keep_arithmetic_exact(llvm::Function& function);

/// Whether the kernel needs amdgpu_abi::output.
bool has_output(const llvm::Module& module);
void lower_output(llvm::Module& module);
/// Defines the function that lower_output() calls. It is too long to inline.
void link_output(llvm::Module& module);

} // namespace cliffless::amdgpu
