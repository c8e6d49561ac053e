#include "devices/cpu/device.hpp"
#include "devices/cuda/device.hpp"

namespace cliffless {
namespace {

struct Backend {
  DeviceKind kind;
  DeviceList (*find_devices)(const Settings&);
};

/// One line for each folder of devices/, in the order of preference.
constexpr Backend backends[] = {
    {DeviceKind::gpu, cuda::find_devices},
    {DeviceKind::cpu, cpu::find_devices},
};

DeviceList find_devices(const Settings& settings) {
  DeviceList all;
  for (const Backend& backend : backends) {
    if (settings.device && settings.device != backend.kind) continue;
    const auto [devices, problems] = backend.find_devices(settings);
    all.devices.insert(all.devices.end(), devices.begin(), devices.end());
    all.problems.insert(all.problems.end(), problems.begin(), problems.end());
  }
  if (settings.device == DeviceKind::cpu)
    all.problems.emplace_back(settings.debug ? "GPUs are hidden by CLIFFLESS_DEBUG=1"
                                             : "GPUs are hidden by CLIFFLESS_DEVICE=cpu");
  if (settings.device == DeviceKind::gpu)
    all.problems.emplace_back("the CPU is hidden by CLIFFLESS_DEVICE=gpu");
  return all;
}

} // namespace

const DeviceList& available_devices() {
  static const auto* const list = new DeviceList(find_devices(settings()));
  return *list;
}

} // namespace cliffless
