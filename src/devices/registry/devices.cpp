#include "devices/cpu/device.hpp"
#include "devices/cuda/device.hpp"
#include "devices/cuda/libdevice.hpp"
#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless {
namespace {

DeviceList find_devices(const Settings& settings) {
  DeviceList list;
  if (settings.device == DeviceKind::cpu)
    list.problems.emplace_back(settings.debug ? "GPUs are hidden by CLIFFLESS_DEBUG=1"
                                              : "GPUs are hidden by CLIFFLESS_DEVICE=cpu");
  else
    list = cuda::find_devices("libcuda.so.1", settings.libdevice.empty()
                                                  ? cuda::find_libdevice(environment_variable)
                                                  : settings.libdevice);

  if (settings.device == DeviceKind::gpu)
    list.problems.emplace_back("the CPU is hidden by CLIFFLESS_DEVICE=gpu");
  else
    list.devices.push_back(&cpu::create_device(settings));
  return list;
}

} // namespace

const DeviceList& available_devices() {
  static const auto* const list = new DeviceList(find_devices(settings()));
  return *list;
}

} // namespace cliffless
