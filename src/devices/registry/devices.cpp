#include "devices/cpu/device.hpp"
#include "devices/cuda/device.hpp"
#include "devices/hip/discovery.hpp"
#include "devices/opencl/discovery.hpp"
#include "os/lifecycle.hpp"

#include <algorithm>

namespace cliffless {
namespace {

struct Backend {
  DeviceKind kind;
  DeviceList (*find_devices)(const Settings&);
  bool has_run_on_hardware;
};

/// One line for each folder of devices/, in the order of preference.
constexpr Backend backends[] = {
    {DeviceKind::cuda, cuda::find_devices, true},
    {DeviceKind::hip, hip::find_devices, false},
    {DeviceKind::opencl, opencl::find_devices, false},
    {DeviceKind::cpu, cpu::find_devices, true},
};

bool is_allowed(const Backend& backend) {
  const std::optional<DeviceKind> wanted = settings().device;
  return !wanted || wanted == backend.kind ||
         (wanted == DeviceKind::gpu && backend.kind != DeviceKind::cpu);
}

DeviceList find_devices(bool has_run_on_hardware) {
  DeviceList all;
  for (const Backend& backend : backends)
    if (is_allowed(backend) && backend.has_run_on_hardware == has_run_on_hardware)
      all.append(backend.find_devices(settings()));
  return all;
}

struct Defaults {
  Defaults() {
    if (has_all) list.append(find_devices(false));
    if (!settings().device) return;
    using enum DeviceKind;
    list.problems.emplace_back(
        settings().debug && settings().device == cpu ? "GPUs are hidden by CLIFFLESS_DEBUG=1"
        : settings().device == cpu                   ? "GPUs are hidden by CLIFFLESS_DEVICE=cpu"
        : settings().device == gpu                   ? "the CPU is hidden by CLIFFLESS_DEVICE=gpu"
                                   : "other back ends are hidden by CLIFFLESS_DEVICE");
  }

  DeviceList list = find_devices(true);
  /// The setting has hidden all devices that would come first.
  const bool has_all = list.devices.empty();
};

constinit std::atomic<const DeviceList*> further = nullptr;

} // namespace

const DeviceList& available_devices() { return os::immortal<Defaults>().list; }

const DeviceList& further_devices() {
  static const auto* const list = further =
      new DeviceList(os::immortal<Defaults>().has_all ? DeviceList{} : find_devices(false));
  return *list;
}

std::vector<Device*> started_devices() {
  std::vector<Device*> all = available_devices().devices;
  if (const DeviceList* more = further) std::ranges::copy(more->devices, std::back_inserter(all));
  return all;
}

} // namespace cliffless
