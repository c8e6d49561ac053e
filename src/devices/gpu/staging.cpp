#include "devices/gpu/staging.hpp"

#include "os/cores.hpp"
#include "os/job_pool.hpp"
#include "os/lifecycle.hpp"
#include "os/processor.hpp"
#include "support/arithmetic.hpp"

#include <cstring>
#include <future>
#include <utility>

namespace cliffless::gpu {
namespace {

/// Each thread has a block of two chunks, so the process pins at most 48 MiB.
constexpr std::size_t chunk_bytes = 2 * mebibyte, least_bytes_per_thread = 2 * chunk_bytes;
constexpr std::size_t most_blocks = 12;

/// Pinned for every context.
class Blocks {
public:
  /// Null if all are in use.
  std::byte* take(const Context& context) {
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) {
      std::byte* block = idle_.back();
      idle_.pop_back();
      return block;
    }
    if (count_ == most_blocks) return nullptr;
    ++count_;
    lock.unlock();
    void* block = nullptr;
    std::ignore = context.driver.allocate_host(&block, 2 * chunk_bytes, host_portable_and_mapped);
    return static_cast<std::byte*>(block);
  }

  void give(std::byte* block) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(block);
  }

private:
  os::LeafMutex mutex_;
  std::vector<std::byte*> idle_;
  std::size_t count_ = 0;
};

struct StagedCopy {
  /// Moves chunks until none is left. One half of its block travels while it works on the other.
  void take_part() {
    const Context::Current current(context);
    const auto give = [](std::byte* block) { os::immortal<Blocks>().give(block); };
    const std::unique_ptr<std::byte, decltype(give)> block(os::immortal<Blocks>().take(context));
    if (!block) return;
    std::array<Half, 2> halves{Half{block.get()}, Half{block.get() + chunk_bytes}};
    for (std::size_t offset = 0; (offset = next.fetch_add(chunk_bytes)) < bytes;) {
      start(halves[0], offset);
      finish(halves[1]);
      std::swap(halves[0], halves[1]);
    }
    finish(halves[1]);
  }

  struct Half {
    std::byte* memory;
    std::size_t offset = 0;
    Event arrival{}; ///< Null while the half is free.
  };

  std::size_t size_at(std::size_t offset) const { return std::min(chunk_bytes, bytes - offset); }

  void start(Half& half, std::size_t offset) const {
    const std::size_t size = size_at(offset);
    if (direction == Direction::to_device) std::memcpy(half.memory, from + offset, size);
    context.check(direction == Direction::to_device
                      ? context.start_copy(to + offset, half.memory, size, stream)
                      : context.start_copy(half.memory, from + offset, size, stream));
    half.offset = offset;
    half.arrival = context.record_event(stream, /*timed=*/false);
  }

  void finish(Half& half) const {
    if (!half.arrival) return;
    context.check(context.driver.synchronize_event(std::exchange(half.arrival, nullptr).get()));
    if (direction == Direction::to_device) return;
    os::copy_non_temporal(to + half.offset, half.memory, size_at(half.offset));
    os::store_fence();
  }

  Context& context;
  StreamHandle stream;
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
  Direction direction;
  std::atomic<std::size_t> next = 0; ///< The first byte that no thread has taken.
};

os::JobPool& helpers() {
  static auto* const threads = new os::JobPool("cliffless-copy");
  return *threads;
}

} // namespace

bool copy_staged(Context& context, StreamHandle stream, void* to, const void* from,
                 std::size_t bytes, Direction direction) {
  if (bytes < 2 * least_bytes_per_thread) return false;
  const std::size_t threads =
      std::min({bytes / least_bytes_per_thread, most_blocks, std::size_t{os::usable_cores()}});
  // Otherwise all those threads would spin until the earlier commands had ended.
  context.check(context.driver.synchronize_stream(stream));

  StagedCopy copy{
      context, stream,   static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
      bytes,   direction};
  std::vector<std::future<void>> parts;
  for (std::size_t thread = 1; thread <= threads; ++thread) {
    const auto part = std::make_shared<std::packaged_task<void()>>([&] { copy.take_part(); });
    parts.push_back(part->get_future());
    try {
      if (thread < threads) {
        helpers().post([part] { (*part)(); });
        continue;
      }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
      // There is no thread for it.
    }
    (*part)();
  }
  for (const std::future<void>& part : parts) part.wait();
  for (std::future<void>& part : parts) part.get();
  return copy.next > 0;
}

} // namespace cliffless::gpu
