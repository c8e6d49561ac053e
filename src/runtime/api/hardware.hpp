#pragma once

#include "devices/device.hpp"

#include <sycl/ext/oneapi/experimental/device_architecture.hpp>

namespace cliffless {

/// For a GPU of a known family, it may be a value that has no enumerator.
sycl::ext::oneapi::experimental::architecture architecture_of(const DeviceProperties& device);

} // namespace cliffless
