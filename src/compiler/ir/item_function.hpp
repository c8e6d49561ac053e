// The form that a kernel has in the optimizer: one function that runs one work-item, with all that
// it knows of the launch as parameters. The closure's fields follow the fixed parameters.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace cliffless {

/// Those with an axis take three places, fastest axis first.
enum class Parameter : unsigned {
  closure,
  state,
  local_memory,
  group_scratch,
  lane,
  /// The work-item's place in the space that the launch walks: its global id at first.
  position,
  global_range = position + 3,
  local_id = global_range + 3,
  local_range = local_id + 3,
  group_id = local_range + 3,
  first_field = group_id + 3,
};

constexpr unsigned index_of(Parameter parameter, unsigned axis = 0) {
  return static_cast<unsigned>(parameter) + axis;
}

inline llvm::Argument* argument(const llvm::Function& item, Parameter parameter,
                                unsigned axis = 0) {
  return item.getArg(index_of(parameter, axis));
}

inline auto field_arguments(llvm::Function& item) {
  return llvm::make_range(item.arg_begin() + index_of(Parameter::first_field), item.arg_end());
}

/// Where a field's parameter comes from in the closure. Nothing for other parameters.
std::optional<std::uint32_t> field_offset(const llvm::Argument& argument);
void set_field_offset(llvm::Argument& argument, std::uint32_t offset);

/// Moves the body to a function with more parameters or another result, and erases `function`.
llvm::Function* extend_signature(llvm::Function& function, llvm::ArrayRef<llvm::Type*> more,
                                 llvm::Type* result);

/// The operations on groups that stay calls until the entry point is built.
enum class GroupOperation : std::uint8_t { barrier, sub_group_barrier, shuffle, ballot };

std::optional<GroupOperation> group_operation(const llvm::Value& value);
/// Replaces each by what `lower` emits in its place.
void lower_group_operations(
    llvm::Function& function,
    llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, GroupOperation, llvm::CallInst&)> lower);
/// Whether work-items of a sub-group exchange values or wait for each other.
bool uses_sub_groups(const llvm::Function& function);
bool has_barriers(const llvm::Function& function);

/// A barrier that only yields to other runs of lanes. Each run may meet it any number of
/// times.
void mark_yield(llvm::Instruction& barrier);
bool is_yield(const llvm::Instruction& barrier);

/// Numbers the barriers, so that their copies in another body are known for the same barriers.
void number_barriers(llvm::Function& function);
unsigned barrier_number(const llvm::Instruction& barrier);

/// The address that a load, store or atomic operation uses. Null for other instructions.
llvm::Use* address_of(llvm::Instruction& instruction);
/// The loads and stores, in order.
llvm::SmallVector<llvm::Instruction*> loads_and_stores(llvm::Function& function);
std::uint64_t access_size(const llvm::Instruction& load_or_store);

/// Replaces each call of the named function by what `lower` returns, or by nothing if that is null.
void lower_calls(llvm::Module& module, llvm::StringRef name,
                 llvm::function_ref<llvm::Value*(llvm::CallInst&)> lower);

void erase_dead_code(llvm::Function& function);

} // namespace cliffless
