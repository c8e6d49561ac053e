// Device USM that commands allocate and free.
//
// Each block is an ordinary allocation, made during the submission, so kernels know as much of it
// as of any other. Once its async_free is submitted, a block is *spare*. An async_malloc gets a
// spare block if that free is done or is sure to come first. The table of allocations does not
// change then, so a loop with temporary memory keeps its plans for fusion.
//
// Spare blocks beyond a pool's threshold go back to the device at the program's first wait after
// their free. Before a pool grows, it also waits for the oldest, if they exceed the threshold by a
// sixteenth of the device's memory or are more than 256.
#pragma once

#include "runtime/submission/command_group.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

namespace cliffless {

/// The program's reference to a pool, whose blocks may outlive it. Thread-safe.
class MemoryPool {
public:
  struct Sizes {
    std::size_t threshold, reserved, used;
  };

  /// Throws if the device has less memory than the maximum.
  MemoryPool(ContextId context, Device& device, const PoolOptions& options);
  MemoryPool(const MemoryPool&) = delete;
  /// Does not wait.
  ~MemoryPool();

  static std::shared_ptr<MemoryPool> default_of(Context& context, Device& device);

  // These two give the group its operation.

  /// Beyond the maximum it reports an asynchronous error. The memory is still valid, as the
  /// program's next commands will use it, but no part of the pool.
  void* allocate(CommandGroup& group, std::size_t bytes);
  /// Throws unless the address is that of a block which is in use.
  static void free(CommandGroup& group, void* address);

  /// Must come before sycl::free, which takes a block out of its pool. Throws if it is spare.
  static void forget(void* address);
  /// Must follow the program's waits.
  static void trim_all() {
    if (may_have_excess_.load(std::memory_order_relaxed)) release_excess();
  }
  /// For when memory has run out. Returns whether there was any.
  static bool release_all_spare_memory(const Device& device);

  Sizes sizes() const;
  void raise_threshold(std::size_t bytes);

  const ContextId context;
  Device& device;
  const bool zeroes;

  struct Reserve;

private:
  static void release_excess();

  static inline constinit std::atomic<bool> may_have_excess_ = false;
  const std::shared_ptr<Reserve> reserve_;
};

} // namespace cliffless
