#pragma once

#include "devices/device.hpp"
#include "devices/hip/driver.hpp"

namespace cliffless::hip {

/// It is never destroyed. `ocml` is the file of AMD's math library, or empty.
Device& create_device(const Driver& driver, DeviceHandle handle, const std::string& ocml);

} // namespace cliffless::hip
