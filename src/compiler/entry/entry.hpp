// The functions that a back end calls, as launch_plan.hpp describes them.
#pragma once

#include "compiler/ir/control.hpp"
#include "compiler/ir/kernel.hpp"

namespace cliffless {

using Axes = std::array<llvm::Value*, 3>;

/// Builds what the entry points of all targets share: the reading of the launch, the reductions'
/// state, and the choice between the kernel's bodies.
class EntryBuilder : public llvm::IRBuilder<> {
public:
  /// Starts `entry`, and reads the closure's fields.
  EntryBuilder(Kernel& kernel, llvm::Function& entry, llvm::Value* closure, llvm::Value* launch);

  Kernel& kernel;
  /// What the bodies are called with. The caller sets the position, the group and local memory.
  llvm::SmallVector<llvm::Value*> parameters;
  /// The extents of the position and of the grid of tiles. Constants where they are known.
  Axes extents, tiles;
  /// Where the current run of lanes must end at the latest: at first, the end of the row.
  llvm::Value* run_limit;

  void set(Parameter parameter, const Axes& values);
  /// Reads a 64-bit member of LaunchArguments.
  llvm::Value* launch_member(std::size_t offset, unsigned axis = 0);
  /// Takes a linear index apart, axis 0 fastest.
  Axes split(llvm::Value* index, const Axes& sizes);

  /// How many lanes hold a work-item at the current position.
  llvm::Value* lane_count();
  /// Runs the work-items from the current position on, with the best body for them.
  void run_lanes();

  /// Calls one of the kernel's stages, if it has that, as one of so many threads.
  void run_stage(llvm::Function* stage, llvm::SmallVector<llvm::Value*> operands,
                 llvm::Value* thread, llvm::Value* threads);

  /// Calls cliffless.begin, cliffless.combine or cliffless.finish.
  void call_reduction(llvm::StringRef name, llvm::ArrayRef<llvm::Value*> states);
  llvm::Value* new_state(const llvm::Twine& name);
  /// Sets each lane's state to the identity.
  void begin_reductions();
  /// Folds the lanes' states into one.
  void fold_reductions(llvm::Value* total);

private:
  llvm::Value* field_of_lanes(const StateField& field);

  llvm::Value* launch_;
};

/// Whether a run of `count` work-items may use the kernel's interior body.
llvm::Value* may_use_interior(llvm::IRBuilderBase& builder, const Kernel& kernel,
                              llvm::ArrayRef<llvm::Value*> parameters, llvm::Value* count);

/// The result of cut_at_barriers.
struct Regions {
  /// Takes the body's parameters, then a context, the shared arrays and the region to run. Returns
  /// the next region, or 0 at the end of the kernel. Region 0 is the start. Those after yields have
  /// the highest numbers.
  llvm::Function* function;
  unsigned count;
  /// Each run of lanes needs a context of its own for what it keeps across barriers.
  std::uint64_t context_size;
  /// All runs take turns with the private arrays that hold nothing across a barrier.
  std::uint64_t shared_size;
  llvm::Align alignment; ///< Of both.
};

Regions cut_at_barriers(llvm::Function& body);
/// Whether a pointer is used only to read or write there, by one lane or by several.
bool is_address_of_access(const llvm::Use& use);
/// Whether something may read after a barrier what was written before it.
bool lives_across_barriers(llvm::AllocaInst& array);

} // namespace cliffless
