// Faults, in words.
#pragma once

#include "check/usm_history.hpp"
#include "jit/checked_kernels.hpp"

#include <cliffless/buffer.hpp>

namespace cliffless::check {

/// What a report needs to know of a launch.
struct CheckedLaunch {
  CheckedKernel& kernel;
  const Device& device;
  Geometry geometry;
  int dimensions;
  bool is_hierarchical; ///< Each of its work-groups runs as one work-item.
  std::uint64_t submitted_at;
  std::vector<Bounds> buffers{};
};

struct Finding {
  const Site& site;
  Fault fault;
  std::uint64_t count; ///< How often the site failed in its launch.
};

/// Says nothing if a fault of this kind has been reported for this line of this kernel.
void report(const Finding& finding, const CheckedLaunch& launch);
/// Reports a side of a copy or a fill that starts in a USM allocation and is not all in a live one.
/// Returns whether it has, which is never unless is_on().
bool report_if_invalid(const Operand& operand, const char* operation);

} // namespace cliffless::check
