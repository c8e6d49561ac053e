// Memory for objects that one thread makes and another destroys. malloc would have the two contend
// for one arena's lock, and sleep on it.
#pragma once

#include "os/lifecycle.hpp"
#include "support/thread_sanitizer.hpp"

#include <utility>

namespace cliffless {

/// For std::allocate_shared. Freed blocks go onto one list, of about `most_blocks` at most. A
/// thread that needs one takes the whole list, and keeps that until it ends.
template <typename T> class RecyclingAllocator {
public:
  using value_type = T;

  RecyclingAllocator() = default;
  template <typename Other> RecyclingAllocator(RecyclingAllocator<Other>) {}

  T* allocate(std::size_t) {
    if (!own_ && freed_.first.load(std::memory_order_relaxed)) take_freed();
    return static_cast<T*>(own_ ? std::exchange(own_, own_->next) : operator new(sizeof(T)));
  }

  void deallocate(T* memory, std::size_t) {
    if (is_sanitized() || freed_.count.fetch_add(1, std::memory_order_relaxed) >= most_blocks)
      return operator delete(memory);
    auto* block = new (memory) Block{freed_.first.load(std::memory_order_relaxed)};
    while (!freed_.first.compare_exchange_weak(block->next, block, std::memory_order_release)) {
    }
  }

private:
  static constexpr std::size_t most_blocks = 1024;

  struct Block {
    Block* next;
  };

  struct alignas(128) Freed {
    std::atomic<Block*> first;
    std::atomic<std::size_t> count;
  };

  /// A sanitizer must see each object's life.
  static bool is_sanitized() {
    return __has_feature(address_sanitizer) || tsan::needs_annotations();
  }

  static void take_freed() {
    static constinit thread_local bool is_registered = false;
    if (!std::exchange(is_registered, true))
      os::at_thread_exit([] {
        while (own_) operator delete(std::exchange(own_, own_->next));
        is_registered = false;
      });
    freed_.count.store(0, std::memory_order_relaxed);
    own_ = freed_.first.exchange(nullptr, std::memory_order_acquire);
  }

  static inline constinit thread_local Block* own_ = nullptr;
  static inline constinit Freed freed_{};
};

} // namespace cliffless
