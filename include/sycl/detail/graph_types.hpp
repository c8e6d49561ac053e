// The names of sycl_ext_oneapi_graph that the core classes mention.
#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {
class DynamicParameter;
} // namespace detail

namespace ext::oneapi::experimental {

enum class queue_state { executing, recording };
enum class graph_state { modifiable, executable };
enum class node_type {
  empty,
  subgraph,
  kernel,
  memcpy,
  memset,
  memfill,
  prefetch,
  memadvise,
  ext_oneapi_barrier,
  host_task,
  async_malloc,
  async_free,
  native_command,
};

template <graph_state State = graph_state::modifiable> class command_graph;
template <typename T> class dynamic_parameter;

} // namespace ext::oneapi::experimental

namespace detail {
using ModifiableGraph = ext::oneapi::experimental::command_graph<>;
using ExecutableGraph =
    ext::oneapi::experimental::command_graph<ext::oneapi::experimental::graph_state::executable>;
} // namespace detail

CLIFFLESS_END_SYCL
