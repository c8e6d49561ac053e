#pragma once

#include "streams/operation.hpp"

namespace cliffless {

enum class Precision : bool {
  allocations, ///< A kernel counts as using all of each allocation that it can reach.
  bytes,       ///< Its addresses are bounded, which takes a little longer.
};

/// A host task counts as writing the allocations that its captures point into.
Footprint footprint_of(Operation& operation, Precision precision);

/// Whether the launch is sure to store each of these bytes, and reads none of them.
bool replaces(Launch& launch, AddressRange bytes);

} // namespace cliffless
