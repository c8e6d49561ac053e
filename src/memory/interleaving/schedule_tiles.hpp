// Lets consecutive launches run tile by tile. planner.cpp has the proof.
#pragma once

#include "streams/operation.hpp"

namespace cliffless {

/// False if no schedule can start with this launch, which must have its executable.
bool may_gain_from_tiles(const Launch& launch, const Device& device);

/// A schedule for the longest run of launches, from the first on, that gains from one. It has at
/// least two. Null if there is none, which small launches are told at once. Thread-safe.
///
/// The launches must have their executables. Ask each time that they are about to run: schedules
/// are kept here, and get finer as the same launches come again.
std::shared_ptr<const TileSchedule> schedule_tiles(std::span<Launch* const> launches,
                                                   const Device& device);

} // namespace cliffless
