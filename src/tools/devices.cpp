#include "support/arithmetic.hpp"
#include "tools/commands.hpp"

#include <cliffless/devices.hpp>
#include <sycl/device.hpp>

#include <iostream>

namespace cliffless {
namespace {

void describe(const sycl::device& device, bool is_default) {
  namespace info = sycl::info::device;
  std::cout << (device.is_gpu() ? "gpu  " : "cpu  ") << device.get_info<info::name>()
            << (is_default ? " (default)" : "") << "\n     "
            << device.get_info<info::max_compute_units>()
            << (device.is_gpu() ? " multiprocessors, " : " threads, ")
            << device.get_info<info::global_mem_size>() / mebibyte << " MiB of memory, "
            << device.get_info<info::local_mem_size>() / kibibyte << " KiB of local memory";
  if (device.is_gpu()) std::cout << ", " << device.get_info<info::driver_version>();
  std::cout << "\n";
}

} // namespace

int list_devices() {
  const auto devices = sycl::device::get_devices();
  for (const sycl::device& device : devices) describe(device, device == sycl::device());
  if (devices.empty()) std::cout << "no device can be used\n";
  for (const std::string& problem : device_problems()) std::cout << "note: " << problem << "\n";
  return devices.empty() ? 1 : 0;
}

} // namespace cliffless
