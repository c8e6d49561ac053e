// The memory pools of sycl_ext_oneapi_async_memory_alloc.
#pragma once

#include <sycl/ext/oneapi/properties/properties.hpp>
#include <sycl/usm.hpp>

namespace cliffless {

class MemoryPool;

struct PoolOptions {
  std::size_t threshold = 0, maximum = SIZE_MAX;
  bool zeroes = false;
};

} // namespace cliffless

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::experimental {

namespace property::memory_pool {

struct initial_threshold {
  constexpr initial_threshold(std::size_t bytes) : value(bytes) {}
  std::size_t value;
};
struct maximum_size {
  constexpr maximum_size(std::size_t bytes) : value(bytes) {}
  std::size_t value;
};
struct zero_init {};

using initial_threshold_key = initial_threshold;
using maximum_size_key = maximum_size;
using zero_init_key = zero_init;

} // namespace property::memory_pool

class CLIFFLESS_API memory_pool
    : public detail::Handle<memory_pool, std::shared_ptr<cliffless::MemoryPool>> {
public:
  template <typename Properties = empty_properties_t>
  memory_pool(const context& owner, const device& target, usm::alloc kind, Properties given = {})
      : memory_pool(options_of(properties(given)), owner, target, kind) {}
  template <typename Properties = empty_properties_t>
  memory_pool(const queue& example, usm::alloc kind, Properties given = {})
      : memory_pool(example.get_context(), example.get_device(), kind, given) {}

  context get_context() const;
  device get_device() const;
  usm::alloc get_alloc_kind() const { return usm::alloc::device; }
  std::size_t get_threshold() const;
  std::size_t get_reserved_size_current() const;
  std::size_t get_used_size_current() const;
  void increase_threshold_to(std::size_t bytes);

private:
  friend class sycl::context;

  memory_pool(const cliffless::PoolOptions& options, const context& owner, const device& target,
              usm::alloc kind);
  memory_pool(std::shared_ptr<cliffless::MemoryPool> state, const context& owner);

  template <typename List> static cliffless::PoolOptions options_of(const List& given) {
    using namespace property::memory_pool;
    cliffless::PoolOptions options;
    if constexpr (List::template has_property<initial_threshold>())
      options.threshold = given.template get_property<initial_threshold>().value;
    if constexpr (List::template has_property<maximum_size>())
      options.maximum = given.template get_property<maximum_size>().value;
    options.zeroes = List::template has_property<zero_init>();
    return options;
  }

  context owner_; ///< It owns its default pools, so they cannot own it.
};

#define CLIFFLESS_POOL_PROPERTY(name)                                                              \
  template <> struct is_property_key<property::memory_pool::name> : std::true_type {};             \
  template <>                                                                                      \
  struct is_property_key_of<property::memory_pool::name, memory_pool> : std::true_type {};
CLIFFLESS_POOL_PROPERTY(initial_threshold)
CLIFFLESS_POOL_PROPERTY(maximum_size)
CLIFFLESS_POOL_PROPERTY(zero_init)
#undef CLIFFLESS_POOL_PROPERTY

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL

template <>
struct std::hash<sycl::ext::oneapi::experimental::memory_pool>
    : sycl::detail::HandleHash<sycl::ext::oneapi::experimental::memory_pool> {};
