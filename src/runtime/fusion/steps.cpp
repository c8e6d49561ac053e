#include "runtime/fusion/steps.hpp"

#include "memory/interleaving/schedule_tiles.hpp"
#include "runtime/fusion/statistics.hpp"

namespace cliffless::fusion {
namespace {

constinit std::atomic<std::uint64_t> fused_launches = 0, tiled_sequences = 0;

std::uint32_t bits_between(std::size_t first, std::size_t end) {
  return (1U << end) - (1U << first);
}

} // namespace

Statistics statistics() { return {fused_launches, tiled_sequences}; }

Steps::Steps(std::span<Operation> operations, Plan* plan, Device& device)
    : operations_(operations), plan_(plan), device_(device) {
  if (!plan)
    for (std::size_t index = 0; index < operations.size(); ++index) add(index, /*may_signal=*/true);
  for (Stage& stage : plan ? plan->stages : std::span<Stage>()) {
    fused_ |= bits_between(stage.first, stage.first + stage.count - 1);
    const std::size_t count = stage.make_launch(operations, device) ? 1 : stage.count;
    if (count < stage.count) ++fused_launches;
    for (std::size_t part = 0; part < count; ++part)
      add(stage.first + part, part == 0 && stage.may_signal);
  }
}

void Steps::add(std::size_t index, bool may_signal) {
  Step step{std::uint8_t(index)};
  step.may_interleave =
      !may_signal && !steps_.empty() && launch_of(steps_.back()) && launch_of(step);
  steps_.push_back(step);
}

void Steps::take_next(Operation& operation) {
  const Step& first = steps_[next_++];
  llvm::SmallVector<Launch*, 32> run{launch_of(first)};
  for (std::size_t step = next_; step < steps_.size() && steps_[step].may_interleave; ++step)
    run.push_back(launch_of(steps_[step]));
  auto [schedule, is_final] = schedule_tiles(run, device_);
  const std::size_t joined = !is_final ? run.size() : schedule ? schedule->launch_count : 1;
  tiled_ |= bits_between(first.index, steps_[next_ + joined - 2].index);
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

Predictor::Outcome Steps::outcome_of(std::size_t index) const {
  using enum Predictor::Outcome;
  if (tiled_ >> index & 1) return fused;
  if (fused_ >> index & 1) return plan_->outcome();
  return not_fused;
}

} // namespace cliffless::fusion
