#include "devices/opencl/commands.hpp"

#include "devices/common.hpp"
#include "support/address_range.hpp"

#include <bit>

namespace cliffless::opencl {
namespace {

constexpr std::size_t longest_driver_pattern = 128;
/// A fill with another pattern uploads about this much, and doubles it on the device.
constexpr std::size_t seed_bytes = 256 * kibibyte;

} // namespace

void Commands::copy(void* to, const void* from, std::size_t bytes) {
  // OpenCL refuses a copy that overlaps.
  if (bytes > 0 && to != from)
    enqueue(context_->api.clEnqueueMemcpyINTEL, /*blocking=*/false, to, from, bytes);
}

void Commands::upload(void* to, std::vector<std::byte> bytes) {
  const auto kept = std::make_shared<std::vector<std::byte>>(std::move(bytes));
  kept_.push_back(kept);
  copy(to, kept->data(), kept->size());
}

void Commands::fill(std::span<std::byte> to, std::span<const std::byte> pattern) {
  if (to.empty()) return;
  pattern = shortened(pattern);
  if (std::has_single_bit(pattern.size()) && pattern.size() <= longest_driver_pattern &&
      address_of(to.data()) % pattern.size() == 0 && !context_->allocation_at(to.data()).empty())
    return enqueue(context_->api.clEnqueueMemFillINTEL, to.data(), pattern.data(), pattern.size(),
                   to.size());

  std::size_t filled = std::min<std::size_t>(to.size(), round_up(seed_bytes, pattern.size()));
  std::vector<std::byte> seed(filled);
  repeat_pattern(seed, pattern);
  upload(to.data(), std::move(seed));
  for (; filled < to.size(); filled *= 2)
    copy(&to[filled], to.data(), std::min(filled, to.size() - filled));
}

void* Commands::reserve(Scratch& scratch, std::size_t bytes) {
  if (bytes > scratch.bytes) {
    const std::size_t capacity = std::max(std::bit_ceil(bytes), 64 * kibibyte);
    const std::shared_ptr<void> memory(
        context_->allocate(capacity, MemoryKind::device), [context = context_](void* block) {
          context->api.clMemFreeINTEL.unchecked(context->handle, block);
        });
    kept_.push_back(memory);
    upload(memory.get(), std::vector<std::byte>(reduction_header));
    scratch = {memory, capacity};
  }
  kept_.push_back(scratch.memory);
  return scratch.memory.get();
}

} // namespace cliffless::opencl
