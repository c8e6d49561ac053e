#pragma once

#include "devices/cpu/operations.hpp"

namespace cliffless::cpu {

/// Launches that run tile by tile. Its pieces are the entries of TileSchedule::order.
class Sequence {
public:
  /// Takes the launches' timings.
  Sequence(std::span<SequencedLaunch> launches, std::shared_ptr<const TileSchedule> tiles,
           const Machine& machine);

  void run(std::uint32_t first, std::uint32_t end);
  /// Delivers the reductions and the timings, and lets go of all that it holds.
  void finish();

  Schedule schedule;

private:
  enum class State : std::uint8_t { waiting, running, done };

  struct Part {
    Payload payload;
    std::optional<Launch> launch;
    std::shared_ptr<Timing> timing;
    std::atomic<std::uint64_t> busy_ns = 0; ///< Of all threads.
  };

  void start(TileSchedule::SlabIndex slab);
  void run_slab(const TileSchedule::Slab& slab);
  void share_out_time();

  std::shared_ptr<const TileSchedule> tiles_;
  std::vector<Part> parts_;
  std::vector<std::atomic<State>> states_;
  bool is_timed_ = false;
  std::atomic<std::uint64_t> start_ns_ = 0;
};

} // namespace cliffless::cpu
