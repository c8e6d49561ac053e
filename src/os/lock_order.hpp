// The order of all locks: a thread waits for a mutex only while those that it holds rank earlier.
// A build with CLIFFLESS_CHECK_LOCK_ORDER, such as `make sanitize`, asserts it. Unchecked are:
//
// - The program's use_mutex mutexes. They come before all of ours.
// - The dynamic loader's lock. It comes before ours too, as a library's constructor may use SYCL.
// - Queue::turn. It comes next, and a thread may take it again from within a native command.
// - Page faults. The handler takes no lock, but waits for a thread that may take `column_store` and
//   all after it. So whoever holds one of those must not touch memory that may fault.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace cliffless::os {

enum class Rank : std::uint8_t {
  executable_graph, ///< Held while the commands of a graph are submitted.
  buffer_graph,     ///< Which commands use which buffers. No command is issued under it.
  queue,            ///< A queue's latest commands. Held to issue one only if that is quick.
  fusion_window,    ///< The commands that a queue holds back. None is issued under it.
  delegations,      ///< Which waiting threads have lent their use_mutex mutexes.
  scheduler,        ///< The lists of deferred commands, of pooled memory and of peers.
  column_store,     ///< One array's layout. Several are taken in the order of their addresses.
  kernel_registry,  ///< The kernels of the loaded libraries.
  debugger,         ///< The one kernel that runs under CLIFFLESS_DEBUG.
  derived_kernel,   ///< A value of a OnceMap being made. Those that it needs are taken after it.
  debug_code,       ///< A kernel being compiled for a debugger.
  column_tables,    ///< Which arrays have column stores, and whether the process allows columns.
  shared_pools,     ///< The heaps of shared memory.
  page_directory,   ///< Where each page of shared memory is. Held while pages move.
  block_release,    ///< Held while pooled memory goes back to its device.
  stream_pool,      ///< The runtime's own streams.
  submission,       ///< A GPU stream's end. Held across calls of the driver that may block.
  device_state,     ///< A stream's progress, or a GPU's context.
  process_monitor,  ///< The libraries that are known, and their guards.
  remarks,          ///< A list of remarks, which passes each on to the recorder.
  leaf,             ///< All the others. No lock is taken under one.
};

/// How many mutexes of each rank this thread holds.
inline constinit thread_local std::array<unsigned, std::size_t(Rank::leaf) + 1> held_locks{};

/// Ends the process at a wrong order, even if no other thread is there to make it a deadlock.
template <Rank rank> class CheckedMutex {
public:
  void lock() {
    constexpr bool may_hold_several = rank == Rank::column_store || rank == Rank::derived_kernel;
    for (std::size_t later = index + may_hold_several; later < held_locks.size(); ++later) {
      if (held_locks[later] == 0) continue;
      std::fprintf(stderr, "cliffless: lock order: rank %zu is taken under %zu\n", index, later);
      std::abort();
    }
    mutex_.lock();
    ++held_locks[index];
  }
  /// It does not wait, so any order is safe. This is how std::scoped_lock takes two of one rank.
  bool try_lock() { return mutex_.try_lock() && ++held_locks[index]; }
  void unlock() {
    --held_locks[index];
    mutex_.unlock();
  }

private:
  static constexpr auto index = std::size_t(rank);
  std::mutex mutex_;
};

#ifdef CLIFFLESS_CHECK_LOCK_ORDER
template <Rank rank> using Mutex = CheckedMutex<rank>;
using ConditionVariable = std::condition_variable_any;
#else
template <Rank> using Mutex = std::mutex;
using ConditionVariable = std::condition_variable;
#endif

using LeafMutex = Mutex<Rank::leaf>;

} // namespace cliffless::os
