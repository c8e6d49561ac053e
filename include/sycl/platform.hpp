#pragma once

#include <sycl/device.hpp>

namespace cliffless {
struct Platform;
} // namespace cliffless

CLIFFLESS_BEGIN_SYCL

class CLIFFLESS_API platform : public detail::Handle<platform, const cliffless::Platform*>,
                               public detail::BackendInfo {
public:
  platform() : platform(device().get_platform()) {}

  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit platform(const Selector& selector) : platform(device(selector).get_platform()) {}

  backend get_backend() const noexcept;
  std::vector<device> get_devices(info::device_type type = info::device_type::all) const;
  bool has(aspect feature) const;
  bool has_extension(const std::string&) const { return false; }

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }

  static std::vector<platform> get_platforms();

private:
  friend struct detail::Internals;

  platform(detail::Internals, const cliffless::Platform* state) : Handle(state) {}

#define CLIFFLESS_QUERY(name, Result) Result query(info::platform::name) const;
  CLIFFLESS_PLATFORM_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::platform> : sycl::detail::HandleHash<sycl::platform> {};
