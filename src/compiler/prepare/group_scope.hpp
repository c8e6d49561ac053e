// A hierarchical kernel has two scopes: the code of each parallel_for_work_item, and the group's
// code around them. The headers mark the former.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace cliffless {

inline constexpr llvm::StringRef enter_marker = "__cliffless_enter_work_items",
                                 leave_marker = "__cliffless_leave_work_items";

/// One call of parallel_for_work_item. Its markers start its first block and end its last.
struct WorkItemScope {
  llvm::CallInst *enter, *leave;
  llvm::SmallSetVector<llvm::BasicBlock*, 8> blocks;
};

/// Splits blocks at the markers. Nothing if they do not pair up.
std::optional<llvm::SmallVector<WorkItemScope, 2>> work_item_scopes(llvm::Function& item);

/// Local memory of its own, at the start of the function.
llvm::Value* emit_group_variable(llvm::Function& item, std::uint64_t size, llvm::Align alignment);
llvm::Value* emit_group_variable(llvm::Function& item, llvm::Type* type);

/// Leaves the group's effects to its leader, and orders them and the work-items' by barriers. The
/// group's variables must be in local memory, so that all that is left in the frame is private.
void synchronize_group_scope(llvm::Function& item, llvm::Value* is_leader);

} // namespace cliffless
