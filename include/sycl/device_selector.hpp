#pragma once

#include <sycl/device.hpp>

CLIFFLESS_BEGIN_SYCL

/// The base of SYCL 1.2.1's selectors, from which older programs derive their own.
class device_selector {
public:
  virtual ~device_selector() = default;

  device select_device() const { return device(*this); }
  virtual int operator()(const device& candidate) const = 0;
};

namespace detail {

struct DefaultScore : StandardSelector {
  int operator()(const device& candidate) const {
    const backend own = candidate.get_backend();
    const bool has_run_on_hardware = own != backend::opencl && own != backend::ext_oneapi_hip;
    return candidate.is_gpu() + (has_run_on_hardware ? 2 : 0);
  }
};

template <aspect Kind> struct KindScore : StandardSelector {
  int operator()(const device& candidate) const { return candidate.has(Kind) ? 1 : -1; }
};

template <typename Score> class LegacySelector : public device_selector, StandardSelector {
public:
  int operator()(const device& candidate) const override { return Score{}(candidate); }
};

struct AspectScore : StandardSelector {
  std::vector<aspect> required, denied;

  int operator()(const device& candidate) const {
    for (const aspect feature : required)
      if (!candidate.has(feature)) return -1;
    for (const aspect feature : denied)
      if (candidate.has(feature)) return -1;
    return DefaultScore{}(candidate);
  }
};

} // namespace detail

inline constexpr detail::DefaultScore default_selector_v{};
inline constexpr detail::KindScore<aspect::cpu> cpu_selector_v{};
inline constexpr detail::KindScore<aspect::gpu> gpu_selector_v{};
inline constexpr detail::KindScore<aspect::accelerator> accelerator_selector_v{};

using default_selector = detail::LegacySelector<detail::DefaultScore>;
using cpu_selector = detail::LegacySelector<detail::KindScore<aspect::cpu>>;
using gpu_selector = detail::LegacySelector<detail::KindScore<aspect::gpu>>;
using accelerator_selector = detail::LegacySelector<detail::KindScore<aspect::accelerator>>;

inline detail::AspectScore aspect_selector(const std::vector<aspect>& required,
                                           const std::vector<aspect>& denied = {}) {
  return {{}, required, denied};
}

template <typename... More, std::enable_if_t<(std::is_same_v<More, aspect> && ...), int> = 0>
detail::AspectScore aspect_selector(aspect first, More... more) {
  return {{}, {first, more...}, {}};
}

template <aspect... Required> detail::AspectScore aspect_selector() {
  return {{}, {Required...}, {}};
}

CLIFFLESS_END_SYCL
