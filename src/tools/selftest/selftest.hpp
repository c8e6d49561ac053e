// What the report needs from the sources that cliffless++ compiles.
#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace cliffless::selftest {

/// The standard fixes this generator's output, so a seed means the same on every machine.
using Random = std::mt19937;

/// A family of kernels. `run` throws if the device and the host disagree.
struct Check {
  const char* name;
  void (*run)(sycl::queue& queue, Random& random, std::size_t items);
  std::vector<sycl::aspect> needs = {};
};
std::vector<Check> checks();

/// In milliseconds. The first call includes moving data, and compiling unless cached.
struct Timing {
  double first, warm;
};

/// One job in two spellings. `time` throws if the result is wrong.
struct Cliff {
  const char* name;
  Timing (*time)(sycl::queue& queue, Random& random, bool tuned);
  std::vector<sycl::aspect> needs = {};
};
std::vector<Cliff> cliffs();

/// `wanted`, or fewer if the device cannot hold a few arrays of that many small structs.
inline std::size_t items_that_fit(const sycl::queue& queue, std::size_t wanted) {
  const auto limit = queue.get_device().get_info<sycl::info::device::max_mem_alloc_size>();
  return std::min<std::size_t>(wanted, limit / 64);
}

} // namespace cliffless::selftest
