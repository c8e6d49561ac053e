#include "runtime/fusion/steps.hpp"

#include "memory/interleaving/schedule_tiles.hpp"
#include "runtime/fusion/statistics.hpp"

namespace cliffless::fusion {
namespace {

constinit std::atomic<std::uint64_t> fused_launches = 0, tiled_sequences = 0;

} // namespace

Statistics statistics() { return {fused_launches, tiled_sequences}; }

Steps::Steps(std::span<Operation> operations, Plan* plan, Device& device)
    : operations_(operations), device_(device) {
  if (!plan)
    for (std::size_t index = 0; index < operations.size(); ++index) add(index, /*may_signal=*/true);
  for (Stage& stage : plan ? plan->stages : std::span<Stage>()) {
    joined_ |= ((1U << (stage.count - 1)) - 1) << stage.first;
    const std::size_t count = stage.make_launch(operations, device) ? 1 : stage.count;
    if (count < stage.count) ++fused_launches;
    for (std::size_t part = 0; part < count; ++part)
      add(stage.first + part, part == 0 && stage.may_signal);
  }
}

/// A schedule may need many runs to pay for itself, so two large launches count as joined at once.
void Steps::add(std::size_t index, bool may_signal) {
  Step step{std::uint8_t(index)};
  if (!steps_.empty() && !may_signal) {
    const Launch *previous = launch_of(steps_.back()), *own = launch_of(step);
    step.may_interleave = previous && own;
    if (step.may_interleave &&
        (may_gain_from_tiles(*previous, device_) || may_gain_from_tiles(*own, device_)))
      joined_ |= 1U << (index - 1);
  }
  steps_.push_back(step);
}

void Steps::take_next(Operation& operation) {
  const Step& first = steps_[next_++];
  llvm::SmallVector<Launch*, 32> run{launch_of(first)};
  for (std::size_t step = next_; step < steps_.size() && steps_[step].may_interleave; ++step)
    run.push_back(launch_of(steps_[step]));
  std::shared_ptr<const TileSchedule> schedule =
      run.size() > 1 ? schedule_tiles(run, device_) : nullptr;
  if (!schedule) {
    operation = std::move(operations_[first.index]);
    return;
  }
  next_ += schedule->launch_count - 1;
  ++tiled_sequences;
  LaunchSequence& sequence = operation.emplace<LaunchSequence>();
  for (Launch* launch : std::span(run).first(schedule->launch_count))
    sequence.launches.push_back(std::move(*launch));
  sequence.schedule = std::move(schedule);
}

} // namespace cliffless::fusion
