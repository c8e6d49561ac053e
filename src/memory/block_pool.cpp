#include "memory/block_pool.hpp"

#include "os/job_pool.hpp"
#include "os/lifecycle.hpp"
#include "streams/pooled_stream.hpp"
#include "support/thread_sanitizer.hpp"

#include <list>

namespace cliffless::block_pool {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_blocks = 64, most_bytes = 2048 * mebibyte, share_of_memory = 16;
/// A block may be longer than an allocation by this part of it.
constexpr std::size_t share_to_spare = 8;
/// Below this, the C library has pools of its own.
constexpr std::size_t least_host_bytes = 2 * mebibyte;
constexpr std::chrono::seconds idle_lifetime{1};

struct Block {
  Allocation memory;
  Clock::time_point expiry;
};

struct Pool {
  os::Mutex<os::Rank::block_release> release_mutex;

  os::LeafMutex mutex; ///< Guards what follows.
  os::ConditionVariable changed;
  std::list<Block> blocks; ///< The oldest first.
  std::list<Block> excess; ///< Beyond the bounds, and so on their way back.
  bool is_trimming = false, is_closed = false, is_native_work_possible = false;
};

constinit std::atomic<Pool*> current_pool = nullptr;

os::JobPool& trimming_thread() {
  static auto* const thread = new os::JobPool("cliffless-trim");
  return *thread;
}

Pool& pool() {
  [[maybe_unused]] static const bool once = [] {
    static constexpr os::ForkHandlers on_fork{.in_child = [] { current_pool = new Pool; }};
    current_pool = new Pool;
    os::at_fork(os::ForkPhase::block_pool, on_fork);
    os::at_exit(os::ExitPhase::stop_pooling, [] {
      std::unique_lock lock(pool().mutex);
      pool().is_closed = true;
      pool().changed.notify_all();
      const bool is_trimming = pool().is_trimming;
      lock.unlock();
      if (is_trimming) trimming_thread().wait_until_idle();
    });
    return true;
  }();
  return *current_pool;
}

std::size_t capacity_of(const Device& device) {
  return std::min(device.properties().memory_bytes / share_of_memory, most_bytes);
}

void release(const Allocation& block) {
  block.device->free(block.address, block.bytes, block.kind);
}

/// Releases the excess, and the blocks that match.
void release_if(const auto& matches) {
  const std::lock_guard releasing(pool().release_mutex);
  std::unique_lock lock(pool().mutex);
  std::list<Block> chosen = std::exchange(pool().excess, {});
  pool().blocks.remove_if([&](const Block& block) {
    if (!matches(block)) return false;
    chosen.push_back(block);
    return true;
  });
  lock.unlock();
  for (const Block& block : chosen) release(block.memory);
}

/// Runs until the pool is empty.
void trim() {
  const tsan::IgnoreAccesses ignored;
  std::unique_lock lock(pool().mutex);
  while (!pool().is_closed && !(pool().blocks.empty() && pool().excess.empty())) {
    pool().changed.wait_for(lock, idle_lifetime,
                            [] { return pool().is_closed || !pool().excess.empty(); });
    if (pool().is_closed) break;
    std::set<const Device*> devices;
    for (const Block& block : pool().blocks) devices.insert(block.memory.device);
    lock.unlock();
    try {
      std::erase_if(devices, [](const Device* device) {
        return !device->properties().shares_host_memory && !PooledStream::are_idle(*device);
      });
      release_if([&, now = Clock::now()](const Block& block) {
        return block.expiry <= now && devices.contains(block.memory.device);
      });
    } catch (const Error&) {
      // The device is lost, which the program's next call will tell it.
      lock.lock();
      pool().is_closed = true;
      break;
    }
    lock.lock();
  }
  pool().is_trimming = false;
}

/// Moves the oldest blocks beyond the bounds to the excess. Needs the mutex.
void enforce_bounds(const Device& device) {
  std::list<Block>& blocks = pool().blocks;
  std::size_t kept_bytes = 0, kept = 0;
  for (auto next = blocks.end(); next != blocks.begin();) {
    const auto block = std::prev(next);
    const std::size_t bytes = block->memory.device == &device ? block->memory.bytes : 0;
    if (kept < most_blocks && kept_bytes + bytes <= capacity_of(device)) {
      kept_bytes += bytes;
      ++kept;
      next = block;
    } else {
      pool().excess.splice(pool().excess.end(), blocks, block);
    }
  }
}

bool is_worth_keeping(const Device& device, std::size_t bytes) {
  return !device.properties().shares_host_memory ||
         (bytes >= least_host_bytes && bytes <= capacity_of(device));
}

} // namespace

std::span<std::byte> take(Device& device, std::size_t bytes, std::size_t alignment,
                          MemoryKind kind) {
  if (!current_pool || !is_worth_keeping(device, bytes)) return {};
  const std::size_t most =
      device.properties().shares_host_memory ? bytes + bytes / share_to_spare : bytes;
  const std::lock_guard lock(pool().mutex);
  std::list<Block>& blocks = pool().blocks;
  auto best = blocks.end();
  for (auto block = blocks.begin(); block != blocks.end(); ++block) {
    const Allocation& memory = block->memory;
    if (memory.device == &device && memory.kind == kind && memory.bytes >= bytes &&
        memory.bytes <= (best == blocks.end() ? most : best->memory.bytes) &&
        address_of(memory.address) % alignment == 0)
      best = block;
  }
  if (best == blocks.end()) return {};
  const std::span taken(best->memory.address, best->memory.bytes);
  blocks.erase(best);
  return taken;
}

void give(Allocation block) {
  block.bytes += std::exchange(block.spare_bytes, 0);
  const Device& device = *block.device;
  if (!is_worth_keeping(device, block.bytes) || capacity_of(device) == 0) return release(block);
  os::JobPool& thread = trimming_thread();
  std::unique_lock lock(pool().mutex);
  if (pool().is_closed || os::is_exiting() ||
      (pool().is_native_work_possible && !device.properties().shares_host_memory)) {
    lock.unlock();
    return release(block);
  }
  pool().blocks.push_back({block, Clock::now() + idle_lifetime});
  enforce_bounds(device);
  const bool has_excess = !pool().excess.empty();
  const bool starts = !std::exchange(pool().is_trimming, true);
  lock.unlock();

  if (has_excess && (device.properties().shares_host_memory || PooledStream::are_idle(device)))
    release_if([](const Block&) { return false; });
  else if (has_excess)
    pool().changed.notify_all();
  if (!starts) return;
  try {
    thread.post(trim);
  } catch (const Error&) {
    lock.lock();
    pool().is_trimming = false;
    lock.unlock();
    release_if([](const Block&) { return true; });
  }
}

void allow_for_native_work() {
  std::unique_lock lock(pool().mutex);
  if (std::exchange(pool().is_native_work_possible, true)) return;
  lock.unlock();
  release_if([](const Block&) { return true; });
}

bool has_blocks(const Device& device) {
  if (!current_pool) return false;
  const auto is_own = [&](const Block& block) { return block.memory.device == &device; };
  const std::lock_guard lock(pool().mutex);
  return std::ranges::any_of(pool().blocks, is_own) || std::ranges::any_of(pool().excess, is_own);
}

void empty(Device& device) {
  if (current_pool) release_if([&](const Block& block) { return block.memory.device == &device; });
}

} // namespace cliffless::block_pool
