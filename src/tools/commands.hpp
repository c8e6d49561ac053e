// The commands of `cliffless`. Each returns the exit status.
#pragma once

namespace cliffless {

/// Fails if there is no device.
int list_devices();

} // namespace cliffless
