#include "devices/cuda/transfers.hpp"

#include "devices/common.hpp"
#include "devices/cuda/staging.hpp"

#include <numeric>

namespace cliffless::cuda {
namespace {

enum class MemoryPlace : std::uint8_t { pageable, pinned, device };

MemoryPlace place_of(const Context& context, const void* address) {
  const auto type = context.attribute<MemoryType>(PointerAttribute::memory_type, address);
  return type == MemoryType::device ? MemoryPlace::device
         : type == MemoryType::host ? MemoryPlace::pinned
                                    : MemoryPlace::pageable;
}

/// Repeats the first `period` 16-byte words over `count` words. `stride` is a multiple of `period`,
/// so each of that many threads loads one word and stores it all the way along.
constexpr const char* replicate_ptx = R"(
.version 6.0
.target sm_61
.address_size 64

.visible .entry cliffless_replicate(.param .u64 words, .param .u64 count, .param .u64 period,
                                    .param .u64 stride) {
  .reg .pred %finished;
  .reg .u32 %block, %block_size, %thread, %value<4>;
  .reg .u64 %words, %count, %period, %stride, %index, %offset, %address;

  ld.param.u64 %words, [words];
  ld.param.u64 %count, [count];
  ld.param.u64 %period, [period];
  ld.param.u64 %stride, [stride];
  cvta.to.global.u64 %words, %words;
  mov.u32 %block, %ctaid.x;
  mov.u32 %block_size, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, %block_size, %index;
  setp.ge.u64 %finished, %index, %stride;
  @%finished ret;

  rem.u64 %offset, %index, %period;
  mad.lo.u64 %address, %offset, 16, %words;
  ld.global.v4.u32 {%value0, %value1, %value2, %value3}, [%address];
next_word:
  setp.ge.u64 %finished, %index, %count;
  @%finished ret;
  mad.lo.u64 %address, %index, 16, %words;
  st.global.v4.u32 [%address], {%value0, %value1, %value2, %value3};
  add.u64 %index, %index, %stride;
  bra next_word;
}
)";

constexpr std::size_t word = 16, replicate_block = 256, replicate_threads = 1 << 20;

/// Up to this size, a fill is quickest as one upload.
constexpr std::size_t small_fill_bytes = 16 * kibibyte;

/// Uploads the pattern's first repetitions and the odd bytes at the end, and lets the GPU do the
/// rest.
void fill_device_memory(Context& context, StreamHandle stream, std::span<std::byte> to,
                        std::span<const std::byte> pattern) {
  const Driver& driver = context.driver;
  const std::size_t head = -address_of(to.data()) % min_alignment;
  const std::size_t period_bytes = std::lcm(pattern.size(), word);
  const bool small = to.size() <= std::max(head + period_bytes, small_fill_bytes);
  std::vector<std::byte> seed(small ? to.size() : head + period_bytes);
  repeat_pattern(seed, pattern);
  context.check(driver.cuMemcpyAsync(to.data(), seed.data(), seed.size(), stream));
  if (small) return;

  void* words = to.data() + head;
  std::uint64_t count = (to.size() - head) / word, period = period_bytes / word;
  // Whole blocks keep the stores of a warp in whole cache lines.
  const std::uint64_t unit =
      period <= replicate_threads / replicate_block ? period * replicate_block : period;
  std::uint64_t stride = round_up(std::min(count, replicate_threads), unit);
  std::array<void*, 4> parameters = {static_cast<void*>(&words), &count, &period, &stride};
  context.check(
      driver.cuLaunchKernel(context.builtin_function(replicate_ptx, "cliffless_replicate"),
                            divide_up(stride, replicate_block), 1, 1, replicate_block, 1, 1, 0,
                            stream, parameters.data(), nullptr));

  if (const auto tail = to.subspan(head + count * word); !tail.empty())
    context.check(driver.cuMemcpyAsync(tail.data(), &seed[head + count % period * word],
                                       tail.size(), stream));
}

template <typename T> T value_of(std::span<const std::byte> pattern) {
  T value;
  std::memcpy(&value, pattern.data(), sizeof value);
  return value;
}

/// Returns false if the driver has no fill for this pattern at this address.
bool fill_by_driver(const Context& context, StreamHandle stream, std::span<std::byte> to,
                    std::span<const std::byte> pattern) {
  const Driver& driver = context.driver;
  if (address_of(to.data()) % pattern.size() != 0) return false;
  const auto set = [&](const auto& function, auto value) {
    context.check(function(to.data(), value, to.size() / sizeof value, stream));
    return true;
  };
  switch (pattern.size()) {
  case 1: return set(driver.cuMemsetD8Async, value_of<std::uint8_t>(pattern));
  case 2: return set(driver.cuMemsetD16Async, value_of<std::uint16_t>(pattern));
  case 4: return set(driver.cuMemsetD32Async, value_of<std::uint32_t>(pattern));
  default: return false;
  }
}

} // namespace

Completion copy(Context& context, StreamHandle stream, void* to, const void* from,
                std::size_t bytes) {
  if (bytes == 0) return Completion::pending;
  const Driver& driver = context.driver;
  const MemoryPlace destination = place_of(context, to), source = place_of(context, from);
  if (destination != MemoryPlace::device && source != MemoryPlace::device) {
    context.check(driver.cuStreamSynchronize(stream));
    std::memmove(to, from, bytes);
    return Completion::done;
  }
  if ((source == MemoryPlace::pageable || destination == MemoryPlace::pageable) &&
      copy_staged(context, stream, to, from, bytes,
                  source == MemoryPlace::pageable ? Direction::to_device : Direction::to_host))
    return Completion::done;
  context.check(driver.cuMemcpyAsync(to, from, bytes, stream));
  if (destination != MemoryPlace::pageable) return Completion::pending;
  context.check(driver.cuStreamSynchronize(stream));
  return Completion::done;
}

Completion fill(Context& context, StreamHandle stream, std::span<std::byte> to,
                std::span<const std::byte> pattern) {
  if (to.empty()) return Completion::pending;
  pattern = shortened(pattern);
  const MemoryPlace place = place_of(context, to.data());
  if (place != MemoryPlace::pageable && fill_by_driver(context, stream, to, pattern))
    return Completion::pending;
  if (place == MemoryPlace::device) {
    fill_device_memory(context, stream, to, pattern);
    return Completion::pending;
  }
  context.check(context.driver.cuStreamSynchronize(stream));
  repeat_pattern(to, pattern);
  return Completion::done;
}

} // namespace cliffless::cuda
