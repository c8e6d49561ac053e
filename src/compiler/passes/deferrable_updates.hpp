// Which atomic updates may be gathered and land later, and where that pays.
#pragma once

#include "compiler/analysis/linear_form.hpp"
#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// Updates of one kind and type, through one captured pointer.
struct DeferrableUpdates {
  llvm::Argument* array;
  llvm::SmallVector<llvm::AtomicRMWInst*> updates;
};

/// Those that nothing can observe before the kernel ends.
llvm::SmallVector<DeferrableUpdates> deferrable_updates(Kernel& kernel);

/// About how many times the launch runs an update that each work-item reaches.
std::uint64_t estimate_updates(const Kernel& kernel);
/// Whether the kernel picks one work-item by its id for this, and so has gathered the terms itself.
bool is_left_to_one_work_item(const llvm::AtomicRMWInst& update);
/// Whether the update is frequent enough to be worth running the kernel as one with reductions.
bool is_worth_a_reduction(const Kernel& kernel, const DeferrableUpdates& candidates);

/// In bytes from the captured pointer.
LinearForm offset_of(llvm::AtomicRMWInst& update);
llvm::Constant* identity_of(const llvm::AtomicRMWInst& update);
/// Merges a total of such updates into the address, unless it is their identity. The address may
/// then be invalid.
void deliver(llvm::IRBuilderBase& builder, const DeferrableUpdates& updates, llvm::Value* address,
             llvm::Value* total);

} // namespace cliffless
