// What a window puts in its stream: fused launches where their code is ready, the other operations
// as they are, and on a CPU runs of large launches as sequences that go tile by tile.
#pragma once

#include "runtime/fusion/plan.hpp"

namespace cliffless::fusion {

class Steps {
public:
  /// It takes over at most 32 operations. Without a plan they stay as they are.
  Steps(std::span<Operation> operations, Plan* plan, Device& device);

  bool empty() const { return next_ == steps_.size(); }
  /// A step is gone even if this throws.
  void take_next(Operation& operation);

  /// What it has gained, or may come to, to hold an operation for the next. All must be taken.
  Predictor::Outcome outcome_of(std::size_t index) const;

private:
  struct Step {
    std::uint8_t index; ///< Of its operation.
    /// It is a launch that may run tile by tile with the one before.
    bool may_interleave = false;
  };

  void add(std::size_t index, bool may_signal);
  Launch* launch_of(const Step& step) const {
    return std::get_if<Launch>(&operations_[step.index]);
  }

  std::span<Operation> operations_;
  const Plan* plan_;
  const Device& device_;
  llvm::SmallVector<Step, 32> steps_;
  std::size_t next_ = 0;
  /// A bit for each operation that is joined to the next in that way.
  std::uint32_t fused_ = 0, tiled_ = 0;
};

} // namespace cliffless::fusion
