// The instructions of the host's processor that C++ has no words for.
#pragma once

#include "support/address_range.hpp"

#include <cstring>

#include <emmintrin.h>

namespace cliffless::os {

/// For each round of a spin loop.
inline void spin_hint() { _mm_pause(); }

/// A copy with non-temporal stores, which needs a store_fence() on the same thread.
inline void copy_non_temporal(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  const std::size_t head = std::min(bytes, -address_of(to) % cache_line);
  const std::size_t tail = head + round_down(bytes - head, cache_line);
  std::memcpy(to, from, head);
  for (std::size_t line = head; line < tail; line += cache_line)
    for (std::size_t part = 0; part < cache_line / sizeof(__m128i); ++part)
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + line) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + line) + part));
  std::memcpy(to + tail, from + tail, bytes - tail);
}

inline void store_fence() { _mm_sfence(); }

/// While it lives, this thread rounds to nearest, keeps denormals and traps on nothing.
class DefaultFloatingPoint {
public:
  DefaultFloatingPoint() {
    if (differs()) _mm_setcsr(defaults);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() {
    if (differs()) _mm_setcsr(saved_);
  }

private:
  static constexpr unsigned defaults = _MM_MASK_MASK;

  bool differs() const { return (saved_ & ~_MM_EXCEPT_MASK) != defaults; }

  const unsigned saved_ = _mm_getcsr();
};

} // namespace cliffless::os
