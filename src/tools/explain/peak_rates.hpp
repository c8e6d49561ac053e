#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cliffless::explain {

/// The best that simple kernels reach on a device.
struct PeakRates {
  double bytes_per_second = 0;      ///< Read and written, of arrays far larger than the cache.
  double operations_per_second = 0; ///< On floats. A multiply-add is two.
};

/// Runs those kernels, for some tenths of a second. Nothing if this process cannot.
std::optional<PeakRates> measure_peak_rates(const std::string& device_name,
                                            std::uint64_t cache_bytes);

} // namespace cliffless::explain
