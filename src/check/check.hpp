// The runtime's side of `cliffless check`. docs/debugging.md describes it.
#pragma once

#include "check/ledger.hpp"
#include "check/log.hpp"
#include "jit/checked_kernels.hpp"
#include "runtime/operation.hpp"

namespace cliffless::check {

/// What a checked launch needs beside the Launch itself.
struct LaunchRecord {
  CheckedKernel& kernel;
  int dimensions;
  bool is_hierarchical; ///< Each of its work-groups runs as one work-item.
  std::uint64_t submitted_at;
  std::vector<Bounds> buffers{};
};

/// Gives a launch the checked form of its kernel.
void add_checks(Launch& launch, const Device& device, int dimensions, bool is_hierarchical);
/// Lets it use a buffer through this accessor, if its closure holds that.
void admit_buffer(Launch& launch, const Binding* accessor, const void* start, std::size_t bytes);

/// Calls `issue` to put the launch in the stream, and reports its faults. That waits for the
/// kernel, unless the kernel may be waiting for this thread.
Ticket run(Launch& launch, const Lane& lane, const std::function<Ticket()>& issue);

/// Reports a side of a copy or a fill that starts in a USM allocation and is not all in a live one.
/// False unless is_on().
bool is_faulty(const Operand& operand, const char* operation);

} // namespace cliffless::check
