#pragma once

#include "os/threads.hpp"
#include "support/address_range.hpp"

#include <map>

namespace cliffless::os {

/// The system calls that other threads may have been making when this was constructed. Those have
/// gone past the guards of a fault range that was new then, and would fail if its pages went.
class EarlierCalls {
public:
  explicit EarlierCalls(AddressRange memory);

  /// Whether each has ended or is seen to leave the memory alone. It never turns false again.
  bool are_harmless();

private:
  const AddressRange memory_;
  /// The threads that are still in doubt, with the time that each had spent outside the system.
  std::map<ThreadId, std::uint64_t> user_ticks_;
};

} // namespace cliffless::os
