#include "devices/gpu/batch.hpp"

#include "support/error.hpp"
#include "support/settings.hpp"

#include <optional>
#include <utility>

namespace cliffless::gpu {

void Batch::add(const GridLaunch& launch, std::span<const std::byte> closure) {
  if (count_ == launches_.size()) launches_.emplace_back();
  GridLaunch& copy = launches_[count_] = launch;
  // The driver reads as much as the code declares, which may be rounded up.
  copy.closure.resize(round_up(closure.size() + 1, min_alignment));
  std::ranges::copy(closure, copy.closure.begin());
  ++count_;
}

void Batch::start_one_by_one() {
  std::optional<Error> failure;
  for (GridLaunch& launch : std::span(launches_).first(std::exchange(count_, 0))) try {
      const Block &grid = launch.grid, &block = launch.block;
      context_.check(context_.driver.launch_kernel(
          launch.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
          launch.shared_bytes, stream_, launch.parameters().data(), nullptr));
      context_.note_launch(*launch.kernel_name);
    } catch (const Error& error) {
      if (!failure)
        failure.emplace(error.kind(),
                        "cannot launch kernel " + *launch.kernel_name + ": " + error.what());
    }
  if (failure) throw Error(*failure);
}

/// Whatever keeps a graph from running, the launches themselves then report it or succeed.
void Batch::start_together() noexcept try {
  if (count_ == 0) return;
  const std::span launches = std::span(launches_).first(std::exchange(count_, 0));
  Sequence& sequence = sequence_of(launches);
  const std::size_t due = settings().passes == PassPolicy::eager ? 1 : launches_for_a_graph;
  const std::size_t earlier = std::exchange(sequence.launches, sequence.launches + launches.size());
  if (earlier < due && sequence.launches >= due) sequence.graph = context_.create_graph(launches);
  if (sequence.graph && sequence.graph->launch(launches, stream_))
    return context_.note_launch(*launches.back().kernel_name);
  sequence.graph.reset();
  count_ = launches.size();
  start_one_by_one();
} catch (...) {
  if (!kept_failure_) kept_failure_ = std::current_exception();
}

void Batch::throw_kept_failure() {
  if (kept_failure_) std::rethrow_exception(std::exchange(kept_failure_, nullptr));
}

Batch::Sequence& Batch::sequence_of(std::span<const GridLaunch> launches) {
  const auto known = std::ranges::find_if(sequences_, [&](const Sequence& sequence) {
    return std::ranges::equal(sequence.functions, launches, {}, {}, &GridLaunch::function);
  });
  if (known != sequences_.end()) {
    sequences_.splice(sequences_.begin(), sequences_, known);
    return sequences_.front();
  }
  if (sequences_.size() == most_graphs) sequences_.pop_back();
  Sequence& sequence = sequences_.emplace_front();
  for (const GridLaunch& launch : launches) sequence.functions.push_back(launch.function);
  return sequence;
}

} // namespace cliffless::gpu
