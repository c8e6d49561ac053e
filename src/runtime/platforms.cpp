#include "runtime/platforms.hpp"

#include "runtime/errors.hpp"

#include <cliffless/devices.hpp>
#include <sycl/ext/intel/device_info.hpp>

namespace cliffless {
namespace {

const DeviceList& device_list() { return translated(available_devices); }

bool share_platform(const Device& first, const Device& second) {
  return first.properties().platform_name == second.properties().platform_name;
}

std::vector<Platform> find_platforms(const DeviceList& list) {
  std::vector<Platform> found;
  for (Device* device : list.devices) {
    const auto own = std::ranges::find_if(found, [&](const Platform& platform) {
      return share_platform(*platform.devices.front(), *device);
    });
    (own != found.end() ? *own : found.emplace_back()).devices.push_back(device);
  }
  for (Platform& platform : found)
    platform.default_context =
        std::make_shared<Context>(platform.devices, nullptr, sycl::property_list{});
  return found;
}

template <auto devices> const std::vector<Platform>& platforms_among() {
  static const auto* const all = new std::vector(find_platforms(translated(devices)));
  return *all;
}

constinit std::atomic<std::uint64_t> contexts_made = 0;

} // namespace

Context::Context(std::vector<Device*> members, sycl::async_handler on_error,
                 sycl::property_list properties)
    : id(ContextId{++contexts_made}), devices(std::move(members)), on_error(std::move(on_error)),
      properties(std::move(properties)) {
  if (devices.empty()) throw sycl::exception(sycl::errc::invalid, "a context needs a device");
  for (const Device* device : devices)
    if (!share_platform(*device, *devices.front()))
      throw sycl::exception(sycl::errc::invalid, "a context's devices must be of one platform");
}

void Context::check_member(const Device& device) const {
  if (std::ranges::find(devices, &device) == devices.end())
    throw sycl::exception(sycl::errc::invalid,
                          "the context does not contain the device " + device.properties().name);
}

bool has_aspect(const Device& device, sycl::aspect feature) {
  using enum sycl::aspect;
  const DeviceProperties& own = device.properties();
  switch (feature) {
  case cpu: return !own.is_gpu;
  case gpu: return own.is_gpu;
  case fp16: return device.target().has_fp16;
  case fp64: return device.target().has_fp64;
  case atomic64: return own.has_atomic64;
  case usm_atomic_host_allocations:
  case usm_atomic_shared_allocations:
  case usm_system_allocations: return own.shares_host_memory;
#define CLIFFLESS_ANSWERS(name, Result, feature)                                                   \
  case feature: return translated([&] { return device.hardware().name.has_value(); });
    CLIFFLESS_HARDWARE_INFO(CLIFFLESS_ANSWERS)
  case ext_intel_free_memory:
    return translated([&] { return device.hardware().knows_available_bytes; });
  default: return sycl::detail::support_for(feature) == sycl::detail::Support::all_devices;
  }
}

std::vector<std::string> device_problems() {
  DeviceList all = device_list();
  all.append(translated(further_devices));
  return all.problems;
}

std::string explain_missing_devices() {
  std::string explanation;
  for (const std::string& problem : device_problems()) explanation += "; " + problem;
  return explanation;
}

const std::vector<Device*>& usable_devices() {
  if (device_list().devices.empty())
    throw sycl::exception(sycl::errc::runtime, "no device can be used" + explain_missing_devices());
  return device_list().devices;
}

std::vector<const Platform*> platforms() {
  std::vector<const Platform*> all;
  for (const auto among : {platforms_among<available_devices>, platforms_among<further_devices>})
    for (const Platform& platform : among()) all.push_back(&platform);
  return all;
}

const Platform& platform_of(const Device& device) {
  const bool is_further = std::ranges::count(device_list().devices, &device) == 0;
  return *std::ranges::find_if(
      is_further ? platforms_among<further_devices>() : platforms_among<available_devices>(),
      [&](const Platform& platform) { return share_platform(*platform.devices.front(), device); });
}

} // namespace cliffless
