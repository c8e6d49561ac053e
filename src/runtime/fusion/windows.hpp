// All the windows of the process, and what closes them from outside.
#pragma once

#include "support/address_range.hpp"

#include <memory>

namespace cliffless {
class Device;
} // namespace cliffless

namespace cliffless::fusion {

class Window;

/// Leaves a window, which must not be open, for another queue.
struct ReturnToPool {
  void operator()(Window* window) const;
};

using WindowPtr = std::unique_ptr<Window, ReturnToPool>;

/// Null if nothing is to be fused: the pass is off, or kernels are checked or debugged.
WindowPtr acquire_window(Device& device);

/// Makes sure that a window which opens now will expire, after a quarter to a half of a
/// millisecond. The caller holds its lock. If this returns false, it must hold no command.
bool watch_for_expiry();

/// Must come before memory is freed. No lock may be held.
void surrender_users_of(AddressRange bytes);

} // namespace cliffless::fusion
