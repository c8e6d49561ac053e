// Platforms, contexts, and the choice of a device.
#include "devices/opencl/device.hpp"
#include "runtime/errors.hpp"
#include "runtime/platforms.hpp"

#include <sycl/context.hpp>

#include <algorithm>

CLIFFLESS_BEGIN_SYCL

using detail::Internals;

namespace {

std::vector<device> of_type(const std::vector<cliffless::Device*>& states, info::device_type type) {
  std::vector<device> devices;
  for (cliffless::Device* state : states) {
    const auto candidate = Internals::wrap<device>(state);
    if (type == info::device_type::all || type == candidate.get_info<info::device::device_type>() ||
        (type == info::device_type::automatic && devices.empty()))
      devices.push_back(candidate);
  }
  return devices;
}

std::vector<cliffless::Device*> states_of(const std::vector<device>& devices) {
  std::vector<cliffless::Device*> states(devices.size());
  std::ranges::transform(devices, states.begin(), Internals::state<const device>);
  return states;
}

/// What every device lists.
template <typename Param>
typename Param::return_type common_to(const std::vector<device>& devices) {
  auto common = devices.front().get_info<Param>();
  for (const device& member : devices)
    std::erase_if(common, [own = member.get_info<Param>()](auto value) {
      return std::ranges::count(own, value) == 0;
    });
  return common;
}

} // namespace

device::device() : Handle(cliffless::usable_devices().front()) {}

device device::select(const void* selector, int (*score)(const void*, const device&),
                      bool is_standard) {
  cliffless::Device* best = nullptr;
  int best_score = -1;
  std::string rejected;
  const auto consider = [&](const std::vector<cliffless::Device*>& states) {
    for (cliffless::Device* state : states) {
      if (const int own = score(selector, Internals::wrap<device>(state)); own > best_score) {
        best = state;
        best_score = own;
      }
      rejected += (rejected.empty() ? "" : ", ") + state->properties().name;
    }
  };
  consider(cliffless::usable_devices());
  if (!best || !is_standard) consider(cliffless::translated(cliffless::further_devices).devices);
  if (!best)
    throw exception(errc::runtime, "the selector accepts none of the devices (" + rejected + ")" +
                                       cliffless::explain_missing_devices());
  return Internals::wrap<device>(best);
}

std::vector<device> device::get_devices(info::device_type type) {
  std::vector<cliffless::Device*> states;
  for (const cliffless::Platform* owner : cliffless::platforms())
    states.insert(states.end(), owner->devices.begin(), owner->devices.end());
  return of_type(states, type);
}

platform device::get_platform() const {
  return Internals::wrap<platform>(&cliffless::platform_of(*state_));
}

void device::refuse_partition() {
  throw exception(errc::feature_not_supported, "the device cannot be partitioned");
}

std::vector<platform> platform::get_platforms() {
  std::vector<platform> all;
  for (const cliffless::Platform* state : cliffless::platforms())
    all.push_back(Internals::wrap<platform>(state));
  return all;
}

std::vector<device> platform::get_devices(info::device_type type) const {
  return of_type(state_->devices, type);
}

bool platform::has(aspect feature) const {
  return std::ranges::all_of(get_devices(),
                             [&](const device& member) { return member.has(feature); });
}

std::string platform::query(info::platform::profile) const { return "FULL_PROFILE"; }
std::string platform::query(info::platform::version) const {
  if (get_backend() != backend::opencl) return CLIFFLESS_VERSION;
  const cliffless::opencl::Context& own = cliffless::opencl::context_of(*state_->devices.front());
  return cliffless::translated([&] {
    return own.api.clGetPlatformInfo.text(own.platform, cliffless::opencl::PlatformInfo::version);
  });
}
std::string platform::query(info::platform::vendor) const { return "Cliffless"; }
std::vector<std::string> platform::query(info::platform::extensions) const { return {}; }
std::string platform::query(info::platform::name) const {
  return state_->devices.front()->properties().platform_name;
}

context::context(const device& member, const async_handler& on_error,
                 const property_list& properties)
    : context(std::vector{member}, on_error, properties) {}
context::context(const platform& owner, const async_handler& on_error,
                 const property_list& properties)
    : context(owner.get_devices(), on_error, properties) {}
context::context(const std::vector<device>& members, const async_handler& on_error,
                 const property_list& properties)
    : Handle(std::make_shared<cliffless::Context>(states_of(members), on_error, properties)) {}

platform context::get_platform() const { return get_devices().front().get_platform(); }
std::vector<device> context::get_devices() const {
  return of_type(state_->devices, info::device_type::all);
}
const property_list& context::properties() const noexcept { return state_->properties; }

platform context::query(info::context::platform) const { return get_platform(); }
std::vector<device> context::query(info::context::devices) const { return get_devices(); }

#define CLIFFLESS_COMMON(name, Result)                                                             \
  Result context::query(info::context::name) const {                                               \
    return common_to<info::device::name>(get_devices());                                           \
  }
CLIFFLESS_ATOMIC_INFO(CLIFFLESS_COMMON)

CLIFFLESS_END_SYCL
