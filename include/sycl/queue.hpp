#pragma once

#include <sycl/context.hpp>
#include <sycl/handler.hpp>

namespace cliffless {
class Queue;
} // namespace cliffless

CLIFFLESS_BEGIN_SYCL

namespace detail {

/// The events that a shortcut waits for: none, one, a vector or a braced list. It refers to its
/// argument, so it is only ever a parameter.
class Dependencies {
public:
  Dependencies() = default;
  Dependencies(const event& one) : Dependencies(&one, 1) {}
  Dependencies(const std::vector<event>& many) : Dependencies(many.data(), many.size()) {}
  Dependencies(std::initializer_list<event> many) : Dependencies(many.begin(), many.size()) {}

  void add_to(handler& group) const {
    for (std::size_t i = 0; i < count_; ++i) group.depends_on(first_[i]);
  }

private:
  Dependencies(const event* first, std::size_t count) : first_(first), count_(count) {}

  const event* first_ = nullptr;
  std::size_t count_ = 0;
};

/// Tells a shortcut's first reduction, or its kernel, from the events that may come before it.
template <typename T>
using IfNotEvents = std::enable_if_t<!std::is_convertible_v<const T&, Dependencies>, int>;

} // namespace detail

class CLIFFLESS_API queue : public detail::Handle<queue, std::shared_ptr<cliffless::Queue>>,
                            public detail::BackendInfo {
public:
  explicit queue(const property_list& properties = {}) : queue(device(), properties) {}
  explicit queue(const async_handler& on_error, const property_list& properties = {})
      : queue(device(), on_error, properties) {}

  explicit queue(const device& target, const property_list& properties = {})
      : queue(target, async_handler(), properties) {}
  explicit queue(const device& target, const async_handler& on_error,
                 const property_list& properties = {});
  explicit queue(const context& owner, const device& target, const property_list& properties = {})
      : queue(owner, target, async_handler(), properties) {}
  explicit queue(const context& owner, const device& target, const async_handler& on_error,
                 const property_list& properties = {});

  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit queue(const Selector& selector, const property_list& properties = {})
      : queue(device(selector), properties) {}
  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit queue(const Selector& selector, const async_handler& on_error,
                 const property_list& properties = {})
      : queue(device(selector), on_error, properties) {}
  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit queue(const context& owner, const Selector& selector,
                 const property_list& properties = {})
      : queue(owner, device(selector), properties) {}
  template <typename Selector, detail::IfSelector<Selector> = 0>
  explicit queue(const context& owner, const Selector& selector, const async_handler& on_error,
                 const property_list& properties = {})
      : queue(owner, device(selector), on_error, properties) {}

  backend get_backend() const noexcept;
  context get_context() const;
  device get_device() const;
  bool is_in_order() const { return has_property<property::queue::in_order>(); }

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }

  template <typename Property> bool has_property() const noexcept {
    return properties().has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return properties().get_property<Property>();
  }

  template <typename Function> event submit(Function function) {
    return submit_group(__builtin_addressof(function), &detail::call_group<Function>);
  }

  template <typename Function> event submit(Function function, queue fallback) {
    try {
      return submit(std::ref(function));
    } catch (const exception&) {
      return fallback.submit(std::ref(function));
    }
  }

  void wait() const;
  void wait_and_throw() const;
  void throw_asynchronous() const;

  template <typename Name = detail::Unnamed, typename Kernel>
  event single_task(const Kernel& kernel) {
    return submit([&](handler& group) { group.single_task<Name>(kernel); });
  }
  template <typename Name = detail::Unnamed, typename Kernel>
  event single_task(const detail::Dependencies& after, const Kernel& kernel) {
    return submit_after(after, [&](handler& group) { group.single_task<Name>(kernel); });
  }

#define CLIFFLESS_PARALLEL_FOR(Range)                                                              \
  template <typename Name = detail::Unnamed, typename First, typename... Rest,                     \
            detail::IfNotEvents<First> = 0>                                                        \
  event parallel_for(Range extent, const First& first, const Rest&... rest) {                      \
    return submit([&](handler& group) { group.parallel_for<Name>(extent, first, rest...); });      \
  }                                                                                                \
  template <typename Name = detail::Unnamed, typename First, typename... Rest>                     \
  event parallel_for(Range extent, const detail::Dependencies& after, const First& first,          \
                     const Rest&... rest) {                                                        \
    return submit_after(                                                                           \
        after, [&](handler& group) { group.parallel_for<Name>(extent, first, rest...); });         \
  }
  CLIFFLESS_FOR_EACH_RANGE(CLIFFLESS_PARALLEL_FOR)
#undef CLIFFLESS_PARALLEL_FOR

  // The same, for programs that spell out the dimensions.
  template <typename Name, int Dimensions, typename First, typename... Rest,
            detail::IfNotEvents<First> = 0>
  event parallel_for(detail::GivenRange<Dimensions> extent, const First& first,
                     const Rest&... rest) {
    return parallel_for<Name>(extent, first, rest...);
  }
  template <typename Name, int Dimensions, typename First, typename... Rest>
  event parallel_for(detail::GivenRange<Dimensions> extent, const detail::Dependencies& after,
                     const First& first, const Rest&... rest) {
    return parallel_for<Name>(extent, after, first, rest...);
  }

  template <typename Name = detail::Unnamed, int Dimensions, typename First, typename... Rest,
            detail::IfNotEvents<First> = 0>
  event parallel_for(nd_range<Dimensions> extent, const First& first, const Rest&... rest) {
    return submit([&](handler& group) { group.parallel_for<Name>(extent, first, rest...); });
  }
  template <typename Name = detail::Unnamed, int Dimensions, typename First, typename... Rest>
  event parallel_for(nd_range<Dimensions> extent, const detail::Dependencies& after,
                     const First& first, const Rest&... rest) {
    return submit_after(after,
                        [&](handler& group) { group.parallel_for<Name>(extent, first, rest...); });
  }

  event ext_oneapi_submit_barrier();
  event ext_oneapi_submit_barrier(const std::vector<event>& events);

  ext::oneapi::experimental::queue_state ext_oneapi_get_state() const;
  detail::ModifiableGraph ext_oneapi_get_graph() const;
  event ext_oneapi_graph(const detail::ExecutableGraph& graph,
                         const detail::Dependencies& after = {});

  event memcpy(void* to, const void* from, std::size_t bytes,
               const detail::Dependencies& after = {});
  event memset(void* to, int value, std::size_t bytes, const detail::Dependencies& after = {});
  event prefetch(const void* address, std::size_t bytes, const detail::Dependencies& after = {});
  event mem_advise(const void* address, std::size_t bytes, int advice,
                   const detail::Dependencies& after = {});

  template <typename T>
  event copy(const T* from, T* to, std::size_t count, const detail::Dependencies& after = {}) {
    return memcpy(static_cast<void*>(to), static_cast<const void*>(from),
                  detail::byte_count(count, sizeof(T)), after);
  }
  template <typename T>
  event fill(void* to, const T& pattern, std::size_t count,
             const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) { group.fill(to, pattern, count); });
  }

  event ext_oneapi_memcpy2d(void* to, std::size_t to_pitch, const void* from,
                            std::size_t from_pitch, std::size_t width, std::size_t height,
                            const detail::Dependencies& after = {});
  event ext_oneapi_memset2d(void* to, std::size_t pitch, int value, std::size_t width,
                            std::size_t height, const detail::Dependencies& after = {});
  template <typename T>
  event ext_oneapi_copy2d(const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch,
                          std::size_t width, std::size_t height,
                          const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) {
      group.ext_oneapi_copy2d(from, from_pitch, to, to_pitch, width, height);
    });
  }
  template <typename T>
  event ext_oneapi_fill2d(void* to, std::size_t pitch, const T& pattern, std::size_t width,
                          std::size_t height, const detail::Dependencies& after = {}) {
    return submit_after(
        after, [&](handler& group) { group.ext_oneapi_fill2d(to, pitch, pattern, width, height); });
  }

  template <typename T, typename Properties, detail::IfHostWrites<Properties> = 0>
  event memcpy(detail::device_global<T, Properties>& to, const void* from,
               std::size_t bytes = sizeof(T), std::size_t offset = 0,
               const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) { group.memcpy(to, from, bytes, offset); });
  }
  template <typename T, typename Properties, detail::IfHostReads<Properties> = 0>
  event memcpy(void* to, const detail::device_global<T, Properties>& from,
               std::size_t bytes = sizeof(T), std::size_t offset = 0,
               const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) { group.memcpy(to, from, bytes, offset); });
  }
  template <typename T, typename Properties, detail::IfHostWrites<Properties> = 0>
  event copy(const std::remove_all_extents_t<T>* from, detail::device_global<T, Properties>& to,
             std::size_t count = detail::element_count<T>, std::size_t first = 0,
             const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) { group.copy(from, to, count, first); });
  }
  template <typename T, typename Properties, detail::IfHostReads<Properties> = 0>
  event copy(const detail::device_global<T, Properties>& from,
             std::remove_const_t<std::remove_all_extents_t<T>>* to,
             std::size_t count = detail::element_count<T>, std::size_t first = 0,
             const detail::Dependencies& after = {}) {
    return submit_after(after, [&](handler& group) { group.copy(from, to, count, first); });
  }

  // These take placeholder accessors.

  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode), typename To>
  event copy(const detail::AnyAccessor<T, Dimensions, Mode>& from, To* to) {
    return submit([&](handler& group) { group.copy(from, to); });
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode), typename To>
  event copy(const detail::AnyAccessor<T, Dimensions, Mode>& from, std::shared_ptr<To> to) {
    return submit([&](handler& group) { group.copy(from, to); });
  }
  template <typename From, CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  event copy(const From* from, const detail::AnyAccessor<T, Dimensions, Mode>& to) {
    return submit([&](handler& group) { group.copy(from, to); });
  }
  template <typename From, CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  event copy(std::shared_ptr<From> from, const detail::AnyAccessor<T, Dimensions, Mode>& to) {
    return submit([&](handler& group) { group.copy(from, to); });
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(From, FromDimensions, FromMode),
            CLIFFLESS_ACCESSOR_PARAMETERS(To, ToDimensions, ToMode)>
  event copy(const detail::AnyAccessor<From, FromDimensions, FromMode>& from,
             const detail::AnyAccessor<To, ToDimensions, ToMode>& to) {
    return submit([&](handler& group) { group.copy(from, to); });
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  event fill(const detail::AnyAccessor<T, Dimensions, Mode>& to,
             const std::remove_const_t<T>& value) {
    return submit([&](handler& group) { group.fill(to, value); });
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  event update_host(const detail::AnyAccessor<T, Dimensions, Mode>& accessor) {
    return submit([&](handler& group) { group.update_host(accessor); });
  }

private:
  event submit_group(void* function, void (*call)(void*, handler&));

  template <typename Function>
  event submit_after(const detail::Dependencies& after, const Function& function) {
    return submit([&](handler& group) {
      after.add_to(group);
      function(group);
    });
  }

  const property_list& properties() const noexcept;
  context query(info::queue::context) const { return get_context(); }
  device query(info::queue::device) const { return get_device(); }
};

template <> struct is_property_of<property::queue::in_order, queue> : std::true_type {};
template <> struct is_property_of<property::queue::enable_profiling, queue> : std::true_type {};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::queue> : sycl::detail::HandleHash<sycl::queue> {};
