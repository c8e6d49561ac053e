// Faults, in words.
#pragma once

#include "check/check.hpp"

namespace cliffless::check {

struct Finding {
  const Site& site;
  Fault fault;
  std::uint64_t count; ///< How often the site failed in its launch.
};

/// Says nothing if a fault of this kind has been reported for this line of this kernel.
void report(const Finding& finding, const LaunchRecord& launch, const Geometry& geometry,
            const Device& device);
/// For a copy or a fill that wanted these bytes of an allocation.
void report(const char* operation, const Bounds& wanted, const Entry& allocation);

} // namespace cliffless::check
