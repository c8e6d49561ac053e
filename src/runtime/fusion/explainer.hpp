// Tells `cliffless explain` why a kernel is not fused with the one before it.
#pragma once

#include "os/lock_order.hpp"
#include "streams/operation.hpp"

#include <map>

namespace cliffless::fusion {

/// For one queue, and only while the recorder is on. Thread-safe.
class Explainer {
public:
  /// Must be called for each command. A pair of kernels is examined once it has repeated.
  void note(Operation& operation, const Device& device, bool is_profiled);

private:
  os::Mutex<os::Rank::fusion_window> mutex_;
  /// The latest launch, and a place for the next.
  std::array<Operation, 2> pair_;
  std::uint64_t waits_ = 0;
  std::map<std::pair<const Executable*, const Executable*>, unsigned> sightings_;
};

} // namespace cliffless::fusion
