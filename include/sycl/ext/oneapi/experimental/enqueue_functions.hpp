// sycl_ext_oneapi_enqueue_functions: free functions that submit a command and return no event.
#pragma once

#include <sycl/ext/oneapi/properties/properties.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_ENQUEUE_FUNCTIONS 1

CLIFFLESS_BEGIN_SYCL

namespace detail {

/// A queue or a handler. It refers to its argument, so it is only ever a parameter.
class CLIFFLESS_API CommandTarget {
public:
  CommandTarget(const queue& target) : queue_(&target) {}
  CommandTarget(handler& group) : group_(&group) {}

  template <typename Function> void enqueue(Function function) const {
    enqueue(&function, &call_group<Function>);
  }

private:
  void enqueue(void* function, void (*call)(void*, handler&)) const;

  const queue* queue_ = nullptr;
  handler* group_ = nullptr;
};

/// `rest` is the reductions of a function object, or the arguments of a sycl::kernel.
template <typename Name, typename Range, typename Kernel, typename... Rest>
void enqueue_kernel(CommandTarget target, const Range& extent, const Kernel& body, Rest&... rest) {
  target.enqueue([&](auto& group) {
    if constexpr (std::is_same_v<Kernel, kernel>) {
      group.set_args(rest...);
      group.parallel_for(extent, body);
    } else {
      group.template parallel_for<Name>(extent, rest..., body);
    }
  });
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename Range, typename Properties = empty_properties_t> class launch_config {
  static_assert(is_property_list_v<Properties>, "a launch_config takes a list of properties");

public:
  launch_config(Range extent, Properties = {}) : state_(extent) {}

private:
  friend struct detail::Internals;

  Range state_;
};

template <typename Function> event submit_with_event(queue target, Function&& function) {
  return target.submit([&](auto& group) { function(group); });
}
template <typename Function> void submit(const queue& target, Function&& function) {
  experimental::submit_with_event(target, function);
}

template <typename Name = detail::Unnamed, typename Kernel, typename... Arguments>
void single_task(detail::CommandTarget target, const Kernel& body, Arguments&&... arguments) {
  target.enqueue([&](auto& group) {
    if constexpr (std::is_same_v<Kernel, kernel>) {
      group.set_args(arguments...);
      group.single_task(body);
    } else {
      group.template single_task<Name>(body, arguments...);
    }
  });
}

#define CLIFFLESS_LAUNCH(name, Range)                                                              \
  template <typename Name = detail::Unnamed, int Dimensions, typename Kernel, typename... Rest>    \
  void name(detail::CommandTarget target, Range<Dimensions> extent, const Kernel& body,            \
            Rest&&... rest) {                                                                      \
    detail::enqueue_kernel<Name>(target, extent, body, rest...);                                   \
  }                                                                                                \
  template <typename Name = detail::Unnamed, int Dimensions, typename Properties, typename Kernel, \
            typename... Rest>                                                                      \
  void name(detail::CommandTarget target, launch_config<Range<Dimensions>, Properties> config,     \
            const Kernel& body, Rest&&... rest) {                                                  \
    detail::enqueue_kernel<Name>(target, detail::Internals::state(config), body, rest...);         \
  }
CLIFFLESS_LAUNCH(parallel_for, range)
CLIFFLESS_LAUNCH(nd_launch, nd_range)
#undef CLIFFLESS_LAUNCH

template <typename Name = detail::Unnamed, typename Kernel, typename... Rest>
void parallel_for(detail::CommandTarget target, std::size_t count, const Kernel& body,
                  Rest&&... rest) {
  detail::enqueue_kernel<Name>(target, range<1>(count), body, rest...);
}

template <typename T>
void copy(detail::CommandTarget target, const T* from, T* to, std::size_t count) {
  target.enqueue([&](auto& group) { group.copy(from, to, count); });
}
template <typename T>
void fill(detail::CommandTarget target, T* to, const T& pattern, std::size_t count) {
  target.enqueue([&](auto& group) { group.fill(to, pattern, count); });
}

CLIFFLESS_API void memcpy(detail::CommandTarget target, void* to, const void* from,
                          std::size_t bytes);
CLIFFLESS_API void memset(detail::CommandTarget target, void* to, int value, std::size_t bytes);
CLIFFLESS_API void prefetch(detail::CommandTarget target, void* address, std::size_t bytes);
CLIFFLESS_API void mem_advise(detail::CommandTarget target, void* address, std::size_t bytes,
                              int advice);
CLIFFLESS_API void barrier(detail::CommandTarget target);
CLIFFLESS_API void partial_barrier(detail::CommandTarget target, const std::vector<event>& events);
CLIFFLESS_API void execute_graph(detail::CommandTarget target,
                                 const detail::ExecutableGraph& graph);

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
