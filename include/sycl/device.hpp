#pragma once

#include <sycl/backend.hpp>
#include <sycl/detail/handle.hpp>
#include <sycl/exception.hpp>
#include <sycl/ext/intel/device_info.hpp>
#include <sycl/ext/oneapi/experimental/device_architecture.hpp>
#include <sycl/info.hpp>

namespace cliffless {
class Device;
} // namespace cliffless

#define SYCL_EXT_ONEAPI_PEER_ACCESS 1

CLIFFLESS_BEGIN_SYCL

namespace ext::oneapi {
enum class peer_access { access_supported, atomics_supported };
} // namespace ext::oneapi

namespace detail {
/// The base of the specification's selectors. They take a device of a back end that no hardware has
/// run only if they accept no other, so they need not start its driver.
struct StandardSelector {};

template <typename T>
using IfSelector = std::enable_if_t<std::is_invocable_r_v<int, const T&, const device&>, int>;
} // namespace detail

class CLIFFLESS_API device : public detail::Handle<device, cliffless::Device*>,
                             public detail::BackendInfo {
public:
  device();

  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit device(const Selector& selector)
      : device(select(
            static_cast<const void*>(std::addressof(selector)),
            [](const void* erased, const device& candidate) -> int {
              return (*static_cast<const Selector*>(erased))(candidate);
            },
            std::is_base_of_v<detail::StandardSelector, Selector>)) {}
  explicit device(int (&selector)(const device&)) : device(&selector) {}

  backend get_backend() const noexcept;
  bool is_cpu() const { return has(aspect::cpu); }
  bool is_gpu() const { return has(aspect::gpu); }
  bool is_accelerator() const { return has(aspect::accelerator); }
  platform get_platform() const;
  bool has(aspect feature) const;
  bool has_extension(const std::string&) const { return false; }

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }

  template <info::partition_property Property,
            std::enable_if_t<Property == info::partition_property::partition_equally, int> = 0>
  std::vector<device> create_sub_devices(std::size_t) const {
    refuse_partition();
  }
  template <info::partition_property Property,
            std::enable_if_t<Property == info::partition_property::partition_by_counts, int> = 0>
  std::vector<device> create_sub_devices(const std::vector<std::size_t>&) const {
    refuse_partition();
  }
  template <
      info::partition_property Property,
      std::enable_if_t<Property == info::partition_property::partition_by_affinity_domain, int> = 0>
  std::vector<device> create_sub_devices(info::partition_affinity_domain) const {
    refuse_partition();
  }

  bool ext_oneapi_architecture_is(ext::oneapi::experimental::architecture other) const;
  bool ext_oneapi_architecture_is(ext::oneapi::experimental::arch_category family) const;

  bool ext_oneapi_can_access_peer(
      const device& peer,
      ext::oneapi::peer_access kind = ext::oneapi::peer_access::access_supported) const;
  void ext_oneapi_enable_peer_access(const device& peer) const;
  void ext_oneapi_disable_peer_access(const device& peer) const;

  static std::vector<device> get_devices(info::device_type type = info::device_type::all);

private:
  friend struct detail::Internals;

  device(detail::Internals, cliffless::Device* state) : Handle(state) {}

  static device select(const void* selector, int (*score)(const void*, const device&),
                       bool is_standard);
  [[noreturn]] static void refuse_partition();

#define CLIFFLESS_QUERY(name, Result) Result query(info::device::name) const;
  CLIFFLESS_DEVICE_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY
  range<1> query(info::device::max_work_item_sizes<1>) const;
  range<2> query(info::device::max_work_item_sizes<2>) const;
  range<3> query(info::device::max_work_item_sizes<3>) const;
#define CLIFFLESS_QUERY(name, Result, feature) Result query(ext::intel::info::device::name) const;
  CLIFFLESS_HARDWARE_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY
  std::uint64_t query(ext::intel::info::device::free_memory) const;
  detail::architecture query(ext::oneapi::experimental::info::device::architecture) const;
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::device> : sycl::detail::HandleHash<sycl::device> {};
