// From optimised IR to SPIR-V. Each source file explains its part.
#pragma once

#include "compiler/interface/opencl_abi.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/targets/spirv/encoding.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace cliffless::spirv {

/// The address spaces that stand for SPIR-V's storage classes.
enum AddressSpace : unsigned {
  generic_space,
  global_space,
  constant_space,
  local_space,
  private_space = 5
};

/// `i32 (BuiltIn, axis)`: one component of a built-in variable.
inline constexpr llvm::StringRef built_in_name = "cliffless.spirv.built_in";
llvm::CallInst* read_built_in(llvm::IRBuilderBase& b, BuiltIn variable, unsigned axis);
std::optional<BuiltIn> built_in_read_by(const llvm::Value& value);
/// `void ()`: a fence that orders nothing.
inline constexpr llvm::StringRef relaxed_fence_name = "cliffless.spirv.relaxed_fence";
/// `i32 (format, ...)`: the format and all strings are globals in the constant address space.
inline constexpr llvm::StringRef constant_printf_name = "cliffless.spirv.printf";
/// Metadata of the kernel: the three sizes of its work-groups, if they are known.
inline constexpr llvm::StringRef block_size_mark = "cliffless.block_size";
/// Metadata of a barrier that need not fence global memory.
inline constexpr llvm::StringRef local_barrier_mark = "cliffless.local_barrier";

/// Lets printf take floats as they are, for a device without doubles.
void print_floats_unpromoted(llvm::Function& item);
void lower_output(llvm::Module& module);

void lower_atomics(llvm::Function& kernel, const TargetDescription& target);
/// Turns each into an instruction. A builder folds more of them, so this also comes last.
void expand_constant_expressions(llvm::Function& kernel);
void lower_intrinsics(llvm::Function& kernel);
/// Needs the alias scopes, which legalize_types() drops.
void mark_local_barriers(llvm::Function& kernel);
/// Leaves only the types that SPIR-V and the device have.
void legalize_types(llvm::Function& kernel, const TargetDescription& target);

// For opencl_abi::vectorizing_driver, in this order. LLVM's optimisations would undo them.
void shape_for_vectorizing_driver(llvm::Function& kernel, const TargetDescription& target);
void work_around_cpu_driver(llvm::Function& kernel);

/// Takes a module that has been through all of the above.
std::string write_module(const llvm::Module& module);

} // namespace cliffless::spirv
