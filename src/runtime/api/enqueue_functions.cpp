#include <sycl/ext/oneapi/experimental/enqueue_functions.hpp>

CLIFFLESS_BEGIN_SYCL

using detail::CommandTarget;

void CommandTarget::enqueue(void* function, void (*call)(void*, handler&)) const {
  if (group_) return call(function, *group_);
  queue(*queue_).submit([&](handler& group) { call(function, group); });
}

namespace ext::oneapi::experimental {

void memcpy(CommandTarget target, void* to, const void* from, std::size_t bytes) {
  target.enqueue([&](handler& group) { group.memcpy(to, from, bytes); });
}

void memset(CommandTarget target, void* to, int value, std::size_t bytes) {
  target.enqueue([&](handler& group) { group.memset(to, value, bytes); });
}

void prefetch(CommandTarget target, void* address, std::size_t bytes) {
  target.enqueue([&](handler& group) { group.prefetch(address, bytes); });
}

void mem_advise(CommandTarget target, void* address, std::size_t bytes, int advice) {
  target.enqueue([&](handler& group) { group.mem_advise(address, bytes, advice); });
}

void barrier(CommandTarget target) {
  target.enqueue([](handler& group) { group.ext_oneapi_barrier(); });
}

void partial_barrier(CommandTarget target, const std::vector<event>& events) {
  target.enqueue([&](handler& group) { group.ext_oneapi_barrier(events); });
}

void execute_graph(CommandTarget target, const detail::ExecutableGraph& graph) {
  target.enqueue([&](handler& group) { group.ext_oneapi_graph(graph); });
}

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
