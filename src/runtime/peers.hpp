// Which devices have been given access to the memory of which others. Thread-safe.
#pragma once

#include "devices/device.hpp"

namespace cliffless {

bool has_peer_access(const Device& device, const Device& owner);
/// Throws what sycl_ext_oneapi_peer_access says. No lock may be held.
void set_peer_access(Device& device, Device& owner, bool is_enabled);

} // namespace cliffless
