// The runtime's side of `cliffless check`.
#pragma once

#include "check/log.hpp"
#include "check/report.hpp"
#include "streams/operation.hpp"

namespace cliffless::check {

class CheckBuffers;

/// The checks of one launch. Each member that takes a Launch must be given the constructor's.
class LaunchChecker {
public:
  /// Gives the launch the instrumented form of its kernel.
  LaunchChecker(Launch& launch, const Device& device, int dimensions, bool is_hierarchical);

  /// Lets it use a buffer through this accessor, if its closure holds that.
  void allow_buffer(Launch& launch, const Binding* accessor, const void* start, std::size_t bytes);
  /// Uploads what the kernel checks against. The launch must go into this stream next.
  void prepare(Launch& launch, const PooledStream& stream);
  /// Waits for the kernel, and reports its faults.
  void report_faults(const PooledStream& stream);
  /// If so, the submitting thread must leave report_faults() to another.
  bool may_wait_for_host() const { return launch_.kernel.code.may_wait_for_host; }

private:
  CheckedLaunch launch_;
  std::shared_ptr<CheckBuffers> buffers_;
};

} // namespace cliffless::check
