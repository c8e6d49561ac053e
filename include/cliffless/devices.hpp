#pragma once

#include <cliffless/export.hpp>

#include <string>
#include <vector>

namespace cliffless {

/// Why a kind of device is missing or limited: "no NVIDIA driver: libcuda.so.1 was not found".
CLIFFLESS_API std::vector<std::string> device_problems();

} // namespace cliffless
