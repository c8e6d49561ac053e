#include "../sycl/host_errors.hpp"
#include "helpers.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
namespace option = experimental::property::memory_pool;
using experimental::async_free;
using experimental::async_malloc;
using experimental::async_malloc_from_pool;
using experimental::memory_pool;
using sycl::errc;

constexpr auto on_device = sycl::usm::alloc::device;

void* allocate_after(sycl::queue& queue, const memory_pool& pool, const sycl::event& dependency) {
  void* address = nullptr;
  queue.submit([&](sycl::handler& group) {
    group.depends_on(dependency);
    address = async_malloc_from_pool(group, 64, pool);
  });
  return address;
}

sycl::event free_after(sycl::queue& queue, void* address, const sycl::event& dependency) {
  return queue.submit([&](sycl::handler& group) {
    group.depends_on(dependency);
    async_free(group, address);
  });
}

TEST(MemoryPool, AnInOrderQueueReusesABlockWithoutWaitingAndAWaitReturnsIt) {
  sycl::queue queue(fake::near_device(), in_order);
  const memory_pool pool(queue, on_device);
  const Gate gate(queue);
  Log log;
  std::set<void*> blocks;
  for (int round = 0; round < 3; ++round) {
    auto* cell = static_cast<int*>(async_malloc_from_pool(queue, 100 - round, pool));
    blocks.insert(cell);
    queue.fill(cell, round, 1);
    queue.single_task([&log, cell] { log.push_back(*cell); });
    async_free(queue, cell);
  }
  EXPECT_EQ(blocks.size(), 1U);
  EXPECT_EQ(pool.get_used_size_current(), 98U);
  EXPECT_EQ(pool.get_reserved_size_current(), 100U);
  gate.open();
  queue.wait();
  EXPECT_EQ(log, (Log{0, 1, 2}));
  EXPECT_EQ(pool.get_used_size_current() + pool.get_reserved_size_current(), 0U);
  EXPECT_EQ(get_pointer_type(*blocks.begin(), queue.get_context()), sycl::usm::alloc::unknown);
}

TEST(MemoryPool, OutOfOrderABlockIsReusedOnlyAfterItsFree) {
  sycl::queue queue(fake::near_device());
  const memory_pool pool(queue, on_device);
  const Gate gate(queue);
  void* first = allocate_after(queue, pool, {});
  const sycl::event freed = free_after(queue, first, gate.event);
  void* unordered = allocate_after(queue, pool, {});
  void* ordered = allocate_after(queue, pool, queue.single_task(freed, [] {}));
  EXPECT_NE(unordered, first);
  EXPECT_EQ(ordered, first);
  gate.open();
  queue.wait();
  for (void* block : {unordered, ordered}) sycl::free(block, queue);
  EXPECT_EQ(pool.get_reserved_size_current(), 0U);
}

TEST(MemoryPool, ItKeepsUpToItsThresholdUntilItIsDestroyed) {
  sycl::queue queue(fake::far_device(), in_order);
  const int before = fake::counters().live_allocations;
  {
    memory_pool pool(queue, on_device, experimental::properties{option::initial_threshold(100)});
    pool.increase_threshold_to(150);
    pool.increase_threshold_to(10);
    EXPECT_EQ(pool.get_threshold(), 150U);
    for (void* block :
         {async_malloc_from_pool(queue, 100, pool), async_malloc_from_pool(queue, 100, pool)})
      async_free(queue, block);
    queue.wait();
    EXPECT_EQ(pool.get_reserved_size_current(), 100U);
    EXPECT_EQ(pool.get_used_size_current(), 0U);
  }
  EXPECT_EQ(fake::counters().live_allocations, before);
}

TEST(MemoryPool, ItsBlocksMayOutliveIt) {
  sycl::queue queue(fake::far_device(), in_order);
  const int before = fake::counters().live_allocations;
  void* block = async_malloc_from_pool(queue, 8, {queue, on_device, option::initial_threshold(8)});
  async_free(queue, block);
  queue.wait();
  EXPECT_EQ(fake::counters().live_allocations, before);
}

TEST(MemoryPool, ToExceedTheMaximumIsAnAsynchronousErrorThatLeavesCommandsSafe) {
  std::vector<std::string> errors;
  sycl::queue queue(fake::near_device(), collect_in(errors), in_order);
  const memory_pool pool(queue, on_device, option::maximum_size(100));
  for (const std::size_t bytes : {60, 100, 70})
    async_free(queue, async_malloc_from_pool(queue, bytes, pool));
  void* within = async_malloc_from_pool(queue, 50, pool);
  queue.throw_asynchronous();
  EXPECT_TRUE(errors.empty());

  void* beyond = async_malloc_from_pool(queue, 51, pool);
  EXPECT_EQ(pool.get_reserved_size_current(), 50U);
  queue.memset(beyond, 0, 51);
  for (void* block : {within, beyond}) async_free(queue, block);
  queue.wait_and_throw();
  EXPECT_NE(errors.at(0).find("beyond the maximum of 100"), std::string::npos);
}

TEST(MemoryPool, SpareBlocksDoNotPileUp) {
  sycl::queue queue(fake::near_device(), in_order);
  const memory_pool pool(queue, on_device);
  for (std::size_t bytes = 1000; bytes < 2000; ++bytes)
    async_free(queue, async_malloc_from_pool(queue, bytes, pool));
  EXPECT_LT(pool.get_reserved_size_current(), 258U * 2000);
  queue.wait();
}

TEST(MemoryPool, AFullDeviceGetsItsSpareBlocksBack) {
  sycl::queue queue(fake::near_device(), in_order);
  const memory_pool pool(queue, on_device, option::initial_threshold(1000));
  async_free(queue, async_malloc_from_pool(queue, 100, pool));
  fake::set_devices_full(true);
  EXPECT_TRUE(fails_with(errc::memory_allocation, "cannot allocate 12345 bytes",
                         [&] { async_malloc_from_pool(queue, 12345, pool); }));
  fake::set_devices_full(false);
  EXPECT_EQ(pool.get_reserved_size_current(), 0U);
}

TEST(MemoryPool, EachContextAndDeviceHasOneByDefault) {
  sycl::queue queue(fake::far_device(), in_order);
  const sycl::context context = queue.get_context();
  const memory_pool pool =
      context.ext_oneapi_get_default_memory_pool(queue.get_device(), on_device);
  EXPECT_EQ(pool, context.ext_oneapi_get_default_memory_pool(fake::far_device(), on_device));
  EXPECT_NE(pool, context.ext_oneapi_get_default_memory_pool(fake::far_device(1), on_device));
  EXPECT_EQ(pool.get_context(), context);
  void* block = async_malloc(queue, on_device, 24);
  EXPECT_EQ(pool.get_used_size_current(), 24U);
  async_free(queue, block);
  async_free(queue, async_malloc(queue, on_device, 0));
  queue.wait();
}

TEST(MemoryPool, MisuseIsRefused) {
  sycl::queue queue(fake::near_device(), in_order);
  const auto is_invalid = [](const char* words, const std::function<void()>& work) {
    EXPECT_TRUE(fails_with(errc::invalid, words, work));
  };
  is_invalid("only usm::alloc::device", [&] { async_malloc(queue, sycl::usm::alloc::host, 1); });
  is_invalid("only usm::alloc::device", [&] { memory_pool(queue, sycl::usm::alloc::shared); });
  is_invalid("does not contain", [&] {
    queue.get_context().ext_oneapi_get_default_memory_pool(fake::far_device(), on_device);
  });
  is_invalid("another device or context", [&] {
    async_malloc_from_pool(queue, 1,
                           {sycl::context(fake::near_device()), fake::near_device(), on_device});
  });
  EXPECT_TRUE(fails_with(errc::memory_allocation, "as its device has",
                         [&] { memory_pool(queue, on_device, option::maximum_size(1UL << 60)); }));
  void* block = async_malloc(queue, on_device, 8);
  async_free(queue, block);
  is_invalid("live allocation from a memory pool", [&] { async_free(queue, block); });
  is_invalid("async_free has had", [&] { sycl::free(block, queue); });
  queue.wait();
}

} // namespace
