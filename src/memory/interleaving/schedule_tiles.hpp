// Lets consecutive launches run tile by tile. planner.cpp has the proof.
#pragma once

#include "streams/operation.hpp"

namespace cliffless {

/// False if no schedule can start with this launch, which must have its executable.
bool may_gain_from_tiles(const Launch& launch, const Device& device);

struct Tiling {
  /// For the longest run of two or more launches, from the first on, that gains. It may be null.
  std::shared_ptr<const TileSchedule> schedule{};
  /// If not, further runs of the launches will pay for a finer schedule, or a first one.
  bool is_final = true;
};

/// The launches must have their executables. Ask each time that they are about to run, as that
/// counts the runs. Small launches are told at once. Thread-safe.
Tiling schedule_tiles(std::span<Launch* const> launches, const Device& device);

} // namespace cliffless
