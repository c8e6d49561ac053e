#pragma once

#include "compiler/ir/kernel.hpp"

#include <llvm/IR/IRBuilder.h>

namespace cliffless {

/// What GPUs share: a tile is a block of hardware threads, and a launch is a grid of blocks.
class SimtTarget : public Target {
public:
  void build_entry_points(Kernel& kernel) const final;

  enum class Register : std::uint8_t { thread_id, block_id, block_count };
  /// Gives a 32-bit integer.
  virtual llvm::CallInst* read(llvm::IRBuilderBase& builder, Register id, unsigned axis) const = 0;

  /// The Geometry::local_bytes of the block, in the local address space.
  virtual llvm::Value* local_memory_of_launch(llvm::Function& run) const = 0;

  unsigned local_address_space = 0;
  /// A sub-group is a run of linear thread ids in a block of any shape, and not only in a flat one.
  bool sub_groups_span_rows = true;
  std::uint64_t most_private_bytes = 512 * 1024; ///< Of one thread.
  std::array<std::uint64_t, 3> largest_grid{};   ///< In blocks.

protected:
  using Target::Target;

  /// Declares `cliffless_run` of launch_plan.hpp, with a pointer to the closure and one to the
  /// LaunchArguments as its first parameters. Decides LaunchPlan::closure_by_address.
  virtual llvm::Function& declare_kernel(Kernel& kernel) const = 0;
  /// Tells the code generator how many threads a block has along each axis, where that is constant.
  virtual void describe_block(llvm::Function& run,
                              const std::array<llvm::Value*, 3>& threads) const = 0;
  /// Lowers barriers, shuffles, ballots and atomics, once all is inlined into the kernel.
  virtual void lower_synchronization(llvm::Function&) const {}
};

} // namespace cliffless
