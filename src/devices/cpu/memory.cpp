#include "devices/cpu/memory.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

#include <atomic>
#include <cstdlib>

#include <emmintrin.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

namespace cliffless::cpu {
namespace {

constexpr std::size_t cache_line = 64, page = 4 * kibibyte, huge_page = 2 * mebibyte;

/// Keeps one past the end inside the block.
constexpr std::size_t padding = 1;

/// A block starts at a multiple of `boundary`, and the user's bytes less than `spread` after that.
struct SizeClass {
  std::size_t boundary, spread;
  bool mapped;
};

SizeClass size_class(std::size_t bytes) {
  if (bytes >= huge_page) return {huge_page, 128 * kibibyte, true};
  if (bytes >= 8 * page) return {page, page, false};
  return {min_alignment, min_alignment, false};
}

std::span<std::byte> block_of(void* address, std::size_t bytes) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) % size_class(bytes).boundary;
  return {static_cast<std::byte*>(address) - offset, offset + bytes + padding};
}

/// Each step moves on by five pages and by a little over a quarter of one.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count = 0;
  return count.fetch_add(1, std::memory_order_relaxed) * (5 * page + 9 * min_alignment);
}

[[noreturn]] void refuse(std::size_t bytes, const std::string& reason) {
  throw Error(Error::Kind::out_of_memory,
              "cannot allocate " + std::to_string(bytes) + " bytes of host memory: " + reason);
}

/// Linux may promise memory that it can never deliver, and kill the process when it is touched.
void refuse_if_hopeless(std::size_t bytes) {
  struct sysinfo system{};
  sysinfo(&system);
  const std::size_t total = (system.totalram + system.totalswap) * system.mem_unit;
  if (bytes > total) refuse(bytes, "the machine has " + std::to_string(total) + " in all");
}

void* map_huge_pages(std::size_t bytes, std::size_t alignment) {
  const std::size_t length = round_up(bytes, page);
  void* mapping =
      mmap(nullptr, length + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapping) % alignment;
  std::byte* block = static_cast<std::byte*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  munmap(block + length, alignment - before);
  madvise(block, length, MADV_HUGEPAGE);
  return block;
}

} // namespace

void* allocate_memory(std::size_t bytes, std::size_t alignment) {
  const auto [boundary, spread, mapped] = size_class(bytes);
  if (mapped) refuse_if_hopeless(bytes);
  alignment = std::max(alignment, min_alignment);
  const std::size_t offset =
      spread > alignment ? round_down(next_stagger() % spread, alignment) : 0;
  const std::size_t length = offset + bytes + padding;
  alignment = std::max(alignment, boundary);

  void* block = nullptr;
  if (mapped)
    block = map_huge_pages(length, alignment);
  else if (posix_memalign(&block, alignment, length) != 0)
    block = nullptr;
  if (!block) refuse(bytes, "the system has none left for this process");
  return static_cast<std::byte*>(block) + offset;
}

void free_memory(void* address, std::size_t bytes) {
  const std::span<std::byte> block = block_of(address, bytes);
  if (size_class(bytes).mapped)
    munmap(block.data(), block.size());
  else
    std::free(block.data());
}

std::span<std::byte> mapping_of(void* address, std::size_t bytes) {
  if (!size_class(bytes).mapped) return {};
  const std::span<std::byte> block = block_of(address, bytes);
  return {block.data(), round_up(block.size(), page)};
}

void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  const std::size_t tail = head + round_down(bytes - head, cache_line);
  std::memcpy(to, from, head);
  for (std::size_t line = head; line < tail; line += cache_line)
    for (std::size_t part = 0; part < cache_line / sizeof(__m128i); ++part)
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + line) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + line) + part));
  std::memcpy(to + tail, from + tail, bytes - tail);
}

void finish_streaming() { _mm_sfence(); }

} // namespace cliffless::cpu
