// The calls of __cliffless_kernel, each of which asks for a kernel's image.
#pragma once

#include "frontend/plugin/ir/clone_kernel.hpp"

#include <llvm/IR/Instructions.h>

#include <map>
#include <optional>

namespace cliffless::plugin {

/// The arguments of such a call.
struct KernelCall {
  llvm::SmallVector<EntryPoint, 4> entry_points;
  std::uint32_t state_size = 0;
  std::uint32_t state_alignment = 0;
};

/// Nothing unless they are constants.
std::optional<KernelCall> read_kernel_call(const llvm::CallInst& call);

/// In the order in which Clang emitted them.
llvm::SmallVector<llvm::CallInst*> find_kernel_calls(llvm::Module& module);

/// The numbers of the host's arguments_marker, whose annotation must have been lowered.
std::vector<std::uint32_t> argument_layout(const llvm::CallInst& call);

/// In a file with a device pass, the number by which both modules know the kernel. Their
/// annotations must have been lowered.
std::optional<std::size_t> kernel_number(const llvm::CallInst& call);
std::map<std::size_t, llvm::CallInst*> kernel_calls_by_number(llvm::Module& module);

} // namespace cliffless::plugin
