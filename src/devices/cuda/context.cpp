#include "devices/cuda/context.hpp"

namespace cliffless::cuda {
namespace {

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

constexpr std::size_t replicate_block = 256, replicate_threads = 1 << 20;

} // namespace

unsigned Context::attribute(DeviceAttribute attribute) const {
  int value = 0;
  check(cuda.cuDeviceGetAttribute(&value, attribute, device()));
  return value;
}

/// Zero for an address that the driver does not know. The call for a single attribute would fail
/// then, which NVIDIA's tools report as the program's error.
template <typename T> T Context::attribute(PointerAttribute attribute, const void* address) const {
  T value{};
  void* const answer = static_cast<void*>(&value);
  check(cuda.cuPointerGetAttributes(1, &attribute, &answer, address));
  return value;
}

gpu::MemoryPlace Context::place_of(const void* address) const {
  const auto type = attribute<MemoryType>(PointerAttribute::memory_type, address);
  return type == MemoryType::device ? gpu::MemoryPlace::device
         : type == MemoryType::host ? gpu::MemoryPlace::pinned
                                    : gpu::MemoryPlace::pageable;
}

std::span<const std::byte> Context::allocation_at(const void* address) const {
  return {attribute<const std::byte*>(PointerAttribute::range_start, address),
          attribute<std::size_t>(PointerAttribute::range_size, address)};
}

Result Context::start_copy(void* to, const void* from, std::size_t bytes,
                           StreamHandle stream) const {
  return cuda.cuMemcpyAsync(to, from, bytes, stream);
}

FunctionHandle Context::replicating_function() {
  const std::lock_guard lock(replicating_mutex_);
  if (!replicating_function_)
    replicating_function_ = load_function(replicate_ptx, "cliffless_replicate");
  return replicating_function_;
}

void Context::replicate(std::span<std::byte> memory, std::size_t period_bytes,
                        StreamHandle stream) {
  void* words = memory.data();
  std::uint64_t count = memory.size() / replicated_word, period = period_bytes / replicated_word;
  // Whole blocks keep the stores of a warp in whole cache lines.
  const std::uint64_t unit =
      period <= replicate_threads / replicate_block ? period * replicate_block : period;
  std::uint64_t stride = round_up(std::min(count, replicate_threads), unit);
  std::array<void*, 4> parameters = {static_cast<void*>(&words), &count, &period, &stride};
  check(driver.launch_kernel(replicating_function(), divide_up(stride, replicate_block), 1, 1,
                             replicate_block, 1, 1, 0, stream, parameters.data(), nullptr));
}

} // namespace cliffless::cuda
