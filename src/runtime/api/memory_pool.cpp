// sycl_ext_oneapi_async_memory_alloc.
#include "runtime/usm/memory_pool.hpp"

#include "runtime/graph/graph.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

CLIFFLESS_BEGIN_SYCL

using cliffless::CommandGroup;
using cliffless::MemoryPool;
using cliffless::translated;
using cliffless::graph::Graph;
using detail::Internals;

namespace {

void expect_device_memory(usm::alloc kind) {
  if (kind != usm::alloc::device)
    throw exception(errc::invalid, "memory pools and async_malloc have only usm::alloc::device");
}

std::shared_ptr<MemoryPool> create_pool(const cliffless::Context& owner, cliffless::Device& target,
                                        usm::alloc kind, const cliffless::PoolOptions& options) {
  expect_device_memory(kind);
  owner.check_member(target);
  return std::make_shared<MemoryPool>(owner.id, target, options);
}

/// The graph that owns the group's memory. If there is none, the group must not end up in one.
std::shared_ptr<Graph> owning_graph(CommandGroup& group) {
  std::shared_ptr<Graph> graph = Graph::destination_of(group);
  if (!graph) group.unrecordable = "an async_malloc or async_free that comes before its depends_on";
  return graph;
}

void* allocate(CommandGroup& group, MemoryPool& pool, std::size_t bytes) {
  if (pool.context != group.queue().context->id || &pool.device != &group.device())
    throw exception(errc::invalid, "the memory pool has another device or context than the queue");
  const std::shared_ptr<Graph> graph = owning_graph(group);
  void* address = translated([&] {
    return graph ? graph->allocate(group, bytes, pool.zeroes) : pool.allocate(group, bytes);
  });
  group.type = cliffless::graph::NodeType::async_malloc;
  return address;
}

} // namespace

ext::oneapi::experimental::memory_pool
context::ext_oneapi_get_default_memory_pool(const device& target, usm::alloc kind) const {
  expect_device_memory(kind);
  return {MemoryPool::default_of(*state_, *Internals::state(target)), *this};
}

namespace ext::oneapi::experimental {

memory_pool::memory_pool(std::shared_ptr<MemoryPool> state, const context& owner)
    : Handle(std::move(state)), owner_(owner) {}

memory_pool::memory_pool(const cliffless::PoolOptions& options, const context& owner,
                         const device& target, usm::alloc kind)
    : memory_pool(create_pool(*Internals::state(owner), *Internals::state(target), kind, options),
                  owner) {}

context memory_pool::get_context() const { return owner_; }
device memory_pool::get_device() const { return Internals::wrap<device>(&state_->device); }
std::size_t memory_pool::get_threshold() const { return state_->sizes().threshold; }
std::size_t memory_pool::get_reserved_size_current() const { return state_->sizes().reserved; }
std::size_t memory_pool::get_used_size_current() const { return state_->sizes().used; }
void memory_pool::increase_threshold_to(std::size_t bytes) { state_->raise_threshold(bytes); }

void* async_malloc(handler& group, usm::alloc kind, std::size_t bytes) {
  expect_device_memory(kind);
  CommandGroup& state = *Internals::state(group);
  return allocate(state, *MemoryPool::default_of(*state.queue().context, state.device()), bytes);
}

void* async_malloc_from_pool(handler& group, std::size_t bytes, const memory_pool& pool) {
  return allocate(*Internals::state(group), *Internals::state(pool), bytes);
}

void async_free(handler& group, void* address) {
  CommandGroup& state = *Internals::state(group);
  if (const std::shared_ptr<Graph> graph = owning_graph(state))
    graph->free(state, address);
  else
    MemoryPool::free(state, address);
  state.type = cliffless::graph::NodeType::async_free;
}

void* async_malloc(const queue& target, usm::alloc kind, std::size_t bytes) {
  void* address = nullptr;
  queue(target).submit([&](handler& group) { address = async_malloc(group, kind, bytes); });
  return address;
}

void* async_malloc_from_pool(const queue& target, std::size_t bytes, const memory_pool& pool) {
  void* address = nullptr;
  queue(target).submit(
      [&](handler& group) { address = async_malloc_from_pool(group, bytes, pool); });
  return address;
}

void async_free(const queue& target, void* address) {
  queue(target).submit([&](handler& group) { async_free(group, address); });
}

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
