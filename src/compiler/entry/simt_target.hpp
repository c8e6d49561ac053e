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

  unsigned local_address_space = 0;
  std::uint64_t most_private_bytes = 0;        ///< Of one thread.
  std::array<std::uint64_t, 3> largest_grid{}; ///< In blocks.

protected:
  using Target::Target;

  /// Declares `cliffless_run` of launch_plan.hpp, with a pointer to the closure and one to the
  /// LaunchArguments as its parameters. Decides LaunchPlan::closure_by_address.
  virtual llvm::Function& declare_kernel(Kernel& kernel) const = 0;
  /// Keeps the kernel's registers within what a block of this size may have.
  virtual void limit_block(llvm::Function& run, std::uint64_t threads) const = 0;
  /// Lowers barriers, shuffles, ballots and atomics, once all is inlined into the kernel.
  virtual void lower_synchronization(llvm::Function& run) const = 0;
};

} // namespace cliffless
