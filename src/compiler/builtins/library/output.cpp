// What a kernel calls to append to the log of amdgpu_abi.hpp.
#include "compiler/interface/amdgpu_abi.hpp"

using namespace cliffless::amdgpu_abi;
using std::uint64_t;

namespace {

/// Gives `put` each byte of a record's texts.
void for_each_byte(const char* format, const uint64_t* values, unsigned count, auto put) {
  const auto put_text = [&](const char* text, uint64_t most) {
    for (uint64_t i = 0; i < most && i < largest_record && text[i] != 0; ++i) put(text[i]);
    put(0);
  };
  put_text(format, largest_record);
  unsigned taken = 0;
  for (const char* next = format; *next != 0; ++next) {
    if (*next != '%') continue;
    const Directive directive(next);
    next = directive.letter;
    taken += directive.value_count();
    if (*next == 0 || taken > count) return;
    if (!directive.takes_string() || values[taken - 1] == 0) continue;
    // A negative precision counts as none.
    put_text(reinterpret_cast<const char*>(values[taken - 1]),
             directive.has_star_precision ? std::uint32_t(values[taken - 2])
                                          : std::uint32_t(directive.precision));
  }
}

/// Once one record has met the limit, so do all later ones. So giving back its bytes leaves no gap.
bool reserve(uint64_t* end, uint64_t limit, uint64_t bytes, uint64_t& start) {
  if (bytes > largest_record) return false;
  start = __atomic_fetch_add(end, bytes, __ATOMIC_RELAXED);
  if (start >= limit) __atomic_fetch_add(end, -bytes, __ATOMIC_RELAXED);
  return start < limit;
}

} // namespace

extern "C" int cliffless_print(Log* log, uint64_t* end, uint64_t limit, const char* format,
                               const uint64_t* values, unsigned count, unsigned is_error) {
  uint64_t bytes = sizeof(RecordHeader) + count * sizeof *values;
  for_each_byte(format, values, count, [&](char) { ++bytes; });
  bytes = cliffless::round_up(bytes, alignof(RecordHeader));
  uint64_t start = 0;
  if (!reserve(end, limit, bytes, start)) {
    __atomic_store_n(&log->has_dropped, 1, __ATOMIC_RELAXED);
    return -1;
  }

  start %= Log::capacity;
  const auto at = [&](uint64_t offset) {
    return &log->ring[start + offset - (start + offset < Log::capacity ? 0 : Log::capacity)];
  };
  uint64_t offset = sizeof(RecordHeader);
  for (unsigned i = 0; i < count; ++i, offset += sizeof *values)
    *reinterpret_cast<uint64_t*>(at(offset)) = values[i];
  // Another work-item may have made a string longer.
  for_each_byte(format, values, count, [&](char byte) {
    if (offset < bytes) *at(offset++) = byte;
  });
  auto& header = *reinterpret_cast<RecordHeader*>(at(0));
  header.value_count = count;
  header.is_error = is_error;
  __atomic_store_n(&header.bytes, bytes, __ATOMIC_RELEASE);
  return 0;
}
