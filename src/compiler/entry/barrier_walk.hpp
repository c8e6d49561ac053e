#pragma once

#include "compiler/entry/entry.hpp"

namespace cliffless {

/// Emits the code for one run of lanes, given the run's number in its tile.
using RunEmitter = llvm::function_ref<void(llvm::Value* run)>;
/// Emits a loop that sets the position for each run of lanes in the current tile.
using RunWalk = llvm::function_ref<void(RunEmitter)>;

/// Takes a tile through a body with barriers: all its runs of lanes pass one region before any
/// starts the next. The highest region that any waits for goes first, so none passes a real barrier
/// while another is still taking turns.
class BarrierWalk {
public:
  /// Cuts the kernel's body into regions.
  explicit BarrierWalk(EntryBuilder& builder);

  void run_tile(RunWalk for_each_run);

private:
  void run_region(unsigned region, RunWalk for_each_run);

  EntryBuilder& b_;
  Regions regions_;
  llvm::Value* contexts_;
  llvm::Value* shared_arrays_;
  /// Each run remembers its own next region, so that one which has returned stays so, as on a GPU.
  llvm::Value* places_;
  llvm::Value* next_;
};

} // namespace cliffless
