// Runs the checks and the timings on each device, and prints the report.
#include "tools/commands.hpp"
#include "tools/selftest/selftest.hpp"

#include <cliffless/devices.hpp>

#include <algorithm>
#include <functional>
#include <iomanip>
#include <iostream>
#include <unistd.h>

namespace cliffless::selftest {
namespace {

void rethrow_first(const sycl::exception_list& errors) {
  if (errors.size() > 0) std::rethrow_exception(*errors.begin());
}

/// Prints the line of a check or a cliff, and returns false if `run` throws. Each has a new queue
/// and generator, so that it does not depend on which others ran or failed.
bool report(const sycl::device& device, std::uint32_t seed, const auto& entry, auto run) try {
  std::cout << "  " << std::left << std::setw(30) << entry.name << std::right;
  if (!std::ranges::all_of(entry.needs, [&](sycl::aspect need) { return device.has(need); })) {
    std::cout << "skipped: the device does not support it\n";
    return true;
  }
  sycl::queue queue(device, rethrow_first, sycl::property::queue::in_order());
  Random random(seed);
  run(queue, random);
  std::cout << "\n";
  return true;
} catch (const std::exception& error) {
  std::cout << "FAILED: " << error.what() << "\n";
  return false;
}

/// Odd sizes leave a remainder. Only large ones are worth the optimizer's transformations.
void run_check(const Check& check, sycl::queue& queue, Random& random) {
  const std::size_t large = items_that_fit(queue, 1 << 22) / 16 * 16;
  const std::size_t odd = 1 + 2 * (random() % 500), even = 16 * (1 + random() % 500);
  for (const std::size_t items : {odd, even, large + odd, large + even})
    check.run(queue, random, items);
  queue.wait_and_throw();
  std::cout << "ok";
}

void time_cliff(const Cliff& cliff, sycl::queue& queue, Random& random) {
  const Timing plain = cliff.time(queue, random, false), tuned = cliff.time(queue, random, true);
  const auto cell = [](double value, int decimals) {
    std::cout << std::fixed << std::setprecision(decimals) << std::setw(9) << value;
  };
  cell(plain.warm, 3), cell(tuned.warm, 3), cell(plain.warm / tuned.warm, 2);
  cell(plain.first, 1), cell(tuned.first, 1);
}

const char* name_of(sycl::backend backend) {
  switch (backend) {
  case sycl::backend::ext_oneapi_cuda: return "CUDA";
  case sycl::backend::ext_oneapi_hip: return "HIP";
  case sycl::backend::opencl: return "OpenCL";
  default: return "CPU";
  }
}

/// Returns the number of failures.
int test_device(const sycl::device& device, const SelftestOptions& options) {
  namespace info = sycl::info::device;
  std::cout << "\ndevice:   " << device.get_info<info::name>()
            << "\nback end: " << name_of(device.get_backend())
            << "\ndriver:   " << device.get_info<info::driver_version>() << "\n\n";
  int failures = 0;
  for (const Check& check : checks())
    failures += !report(device, options.seed, check, std::bind_front(run_check, check));
  if (!options.timing) return failures;
  std::cout << "\n                                  warm median, ms            first call, ms\n"
               "  plain / tuned                     plain    tuned    ratio    plain    tuned\n";
  for (const Cliff& cliff : cliffs())
    failures += !report(device, options.seed, cliff, std::bind_front(time_cliff, cliff));
  return failures;
}

} // namespace
} // namespace cliffless::selftest

int cliffless::run_selftest(const SelftestOptions& options) {
  // If a driver crashes, the last line names the check.
  std::cout << std::unitbuf << "cliffless " CLIFFLESS_VERSION " selftest, seed " << options.seed
            << "\n";
  for (char** entry = environ; *entry; ++entry)
    if (std::string_view(*entry).starts_with("CLIFFLESS_"))
      std::cout << "setting:  " << *entry << "\n";
  const auto devices = sycl::device::get_devices();
  for (const std::string& problem : device_problems()) std::cout << "note:     " << problem << "\n";
  if (devices.empty()) throw std::runtime_error("no device can be used");
  int failures = 0;
  for (const sycl::device& device : devices) failures += selftest::test_device(device, options);
  std::cout << "\n" << (failures ? std::to_string(failures) + " FAILED" : "all passed") << "\n";
  return failures ? 1 : 0;
}
