// A thread that wants a slab first runs those of its predecessors that nobody has taken. So a
// stretch of pieces becomes a wavefront, and threads meet only at the borders of their stretches.
//
// A slab is taken only once its predecessors are done, and is then run at once. So a thread waits
// only for a slab that another is running, and any threads may run the pieces in any order.
#include "devices/cpu/sequence.hpp"

#include "support/clock.hpp"

#include <thread>

namespace cliffless::cpu {
namespace {

/// After so many attempts, a thread offers its core to the one that it waits for.
constexpr unsigned attempts_before_yielding = 256;

} // namespace

Sequence::Sequence(std::span<SequencedLaunch> launches, std::shared_ptr<const TileSchedule> tiles,
                   const Machine& machine)
    : tiles_(std::move(tiles)), parts_(launches.size()), states_(tiles_->slabs.size()) {
  schedule.pieces = tiles_->order.size();
  for (std::size_t index = 0; index < launches.size(); ++index) {
    auto& [executable, closure, geometry, timing] = launches[index];
    Part& part = parts_[index];
    part.launch.emplace(static_cast<const CpuExecutable&>(*tiles_->forms[index]), closure, geometry,
                        machine, part.payload);
    part.timing = std::move(timing);
    is_timed_ |= part.timing != nullptr;
    schedule.needs_worker_stack |= part.launch->schedule.needs_worker_stack;
  }
}

void Sequence::run(std::uint32_t first, std::uint32_t end) {
  if (std::uint64_t never = 0; is_timed_) start_ns_.compare_exchange_strong(never, now_ns());
  for (std::uint32_t piece = first; piece < end; ++piece) start(tiles_->order[piece]);
}

/// Returns once the slab is done, or another thread runs it. It recurses once for each launch.
void Sequence::start(TileSchedule::SlabIndex slab) {
  if (states_[slab].load(std::memory_order_relaxed) != State::waiting) return;
  const auto predecessors = tiles_->predecessors_of(slab);
  for (const TileSchedule::SlabIndex predecessor : predecessors) start(predecessor);
  for (const TileSchedule::SlabIndex predecessor : predecessors)
    for (unsigned attempt = 0; states_[predecessor] != State::done; ++attempt)
      attempt < attempts_before_yielding ? os::spin_hint() : std::this_thread::yield();

  if (State expected = State::waiting;
      !states_[slab].compare_exchange_strong(expected, State::running))
    return;
  run_slab(tiles_->slabs[slab]);
  states_[slab].store(State::done, std::memory_order_release);
}

void Sequence::run_slab(const TileSchedule::Slab& slab) {
  Part& part = parts_[slab.launch];
  const std::uint64_t start = is_timed_ ? now_ns() : 0;
  part.launch->run_slab(slab.first, slab.end);
  if (is_timed_) part.busy_ns.fetch_add(now_ns() - start, std::memory_order_relaxed);
}

void Sequence::finish() {
  for (const Part& part : parts_) part.launch->finish();
  if (is_timed_) share_out_time();
  parts_.clear();
  states_ = std::vector<std::atomic<State>>();
  tiles_.reset();
}

/// The launches seem to follow each other, and each has the share of the time that its slabs took.
void Sequence::share_out_time() {
  std::uint64_t busy_ns = 1;
  for (const Part& part : parts_) busy_ns += part.busy_ns;
  std::uint64_t time = start_ns_;
  const double scale = double(now_ns() - time) / double(busy_ns);
  for (const Part& part : parts_) {
    const Timing share{time, time + std::uint64_t(scale * double(part.busy_ns))};
    if (part.timing) *part.timing = share;
    time = share.end;
  }
}

} // namespace cliffless::cpu
