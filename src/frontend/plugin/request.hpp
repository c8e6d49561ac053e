// The calls of __cliffless_kernel, each of which asks for a kernel's image.
#pragma once

#include "frontend/plugin/copy.hpp"

#include <llvm/IR/Instructions.h>

#include <map>
#include <optional>

namespace cliffless::extract {

/// The arguments of such a call.
struct Request {
  llvm::SmallVector<EntryPoint, 4> entry_points;
  std::uint32_t state_size = 0;
  std::uint32_t state_alignment = 0;
};

/// Nothing unless they are constants.
std::optional<Request> read_request(const llvm::CallInst& call);

/// In the order in which Clang emitted them.
llvm::SmallVector<llvm::CallInst*> find_requests(llvm::Module& module);

/// In a file with a device pass, the number by which both modules know the kernel. Their
/// annotations must have been taken.
std::optional<std::size_t> kernel_number(const llvm::CallInst& request);
std::map<std::size_t, llvm::CallInst*> numbered_requests(llvm::Module& module);

} // namespace cliffless::extract
