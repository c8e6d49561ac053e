#pragma once

#include <sycl/platform.hpp>
#include <sycl/property_list.hpp>

namespace cliffless {
struct Context;
} // namespace cliffless

CLIFFLESS_BEGIN_SYCL

namespace usm {
enum class alloc { host, device, shared, unknown };
} // namespace usm

namespace ext::oneapi::experimental {
class memory_pool;
} // namespace ext::oneapi::experimental

class CLIFFLESS_API context : public detail::Handle<context, std::shared_ptr<cliffless::Context>>,
                              public detail::BackendInfo {
public:
  explicit context(const property_list& properties = {}) : context(device(), properties) {}
  explicit context(const async_handler& on_error, const property_list& properties = {})
      : context(device(), on_error, properties) {}
  explicit context(const device& member, const property_list& properties = {})
      : context(member, async_handler(), properties) {}
  explicit context(const device& member, const async_handler& on_error,
                   const property_list& properties = {});
  explicit context(const platform& owner, const property_list& properties = {})
      : context(owner, async_handler(), properties) {}
  explicit context(const platform& owner, const async_handler& on_error,
                   const property_list& properties = {});
  explicit context(const std::vector<device>& members, const property_list& properties = {})
      : context(members, async_handler(), properties) {}
  explicit context(const std::vector<device>& members, const async_handler& on_error,
                   const property_list& properties = {});

  backend get_backend() const noexcept;
  platform get_platform() const;
  std::vector<device> get_devices() const;
  ext::oneapi::experimental::memory_pool ext_oneapi_get_default_memory_pool(const device& target,
                                                                            usm::alloc kind) const;

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }

  template <typename Property> bool has_property() const noexcept {
    return properties().has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return properties().get_property<Property>();
  }

private:
  friend struct detail::Internals;

  context(detail::Internals, std::shared_ptr<cliffless::Context> state)
      : Handle(std::move(state)) {}

  const property_list& properties() const noexcept;

#define CLIFFLESS_QUERY(name, Result) Result query(info::context::name) const;
  CLIFFLESS_CONTEXT_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::context> : sycl::detail::HandleHash<sycl::context> {};
