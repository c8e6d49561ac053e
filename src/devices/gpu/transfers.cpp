#include "devices/gpu/transfers.hpp"

#include "devices/common.hpp"
#include "devices/gpu/staging.hpp"

#include <numeric>

namespace cliffless::gpu {
namespace {

constexpr std::size_t word = Context::replicated_word;

/// Up to this size, a fill is quickest as one upload.
constexpr std::size_t small_fill_bytes = 16 * kibibyte;

/// Uploads the pattern's first repetitions and the odd bytes at the end, and lets the GPU do the
/// rest.
void fill_device_memory(Context& context, StreamHandle stream, std::span<std::byte> to,
                        std::span<const std::byte> pattern) {
  const std::size_t head = -address_of(to.data()) % min_alignment;
  const std::size_t period_bytes = std::lcm(pattern.size(), word);
  const bool small = to.size() <= std::max(head + period_bytes, small_fill_bytes);
  std::vector<std::byte> seed(small ? to.size() : head + period_bytes);
  repeat_pattern(seed, pattern);
  context.check(context.start_copy(to.data(), seed.data(), seed.size(), stream));
  if (small) return;

  const std::size_t body = (to.size() - head) / word * word;
  context.replicate(to.subspan(head, body), period_bytes, stream);

  if (const auto tail = to.subspan(head + body); !tail.empty())
    context.check(
        context.start_copy(tail.data(), &seed[head + body % period_bytes], tail.size(), stream));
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
  case 1: return set(driver.memset_8, value_of<std::uint8_t>(pattern));
  case 2: return set(driver.memset_16, value_of<std::uint16_t>(pattern));
  case 4: return set(driver.memset_32, value_of<std::uint32_t>(pattern));
  default: return false;
  }
}

} // namespace

Completion copy(Context& context, StreamHandle stream, void* to, const void* from,
                std::size_t bytes) {
  if (bytes == 0) return Completion::pending;
  const Driver& driver = context.driver;
  const MemoryPlace destination = context.place_of(to), source = context.place_of(from);
  if (destination != MemoryPlace::device && source != MemoryPlace::device) {
    context.check(driver.synchronize_stream(stream));
    std::memmove(to, from, bytes);
    return Completion::done;
  }
  if ((source == MemoryPlace::pageable || destination == MemoryPlace::pageable) &&
      copy_staged(context, stream, to, from, bytes,
                  source == MemoryPlace::pageable ? Direction::to_device : Direction::to_host))
    return Completion::done;
  context.check(context.start_copy(to, from, bytes, stream));
  if (destination != MemoryPlace::pageable) return Completion::pending;
  context.check(driver.synchronize_stream(stream));
  return Completion::done;
}

Completion fill(Context& context, StreamHandle stream, std::span<std::byte> to,
                std::span<const std::byte> pattern) {
  if (to.empty()) return Completion::pending;
  pattern = shortened(pattern);
  const MemoryPlace place = context.place_of(to.data());
  if (place != MemoryPlace::pageable && fill_by_driver(context, stream, to, pattern))
    return Completion::pending;
  if (place == MemoryPlace::device) {
    fill_device_memory(context, stream, to, pattern);
    return Completion::pending;
  }
  context.check(context.driver.synchronize_stream(stream));
  repeat_pattern(to, pattern);
  return Completion::done;
}

} // namespace cliffless::gpu
