// Unlike std::atomic::wait, these never spin, take a timeout, and are safe in a signal handler.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cliffless::os {

using Futex = std::atomic<std::uint32_t>;

/// Sleeps if the word has this value. It may return for no reason.
inline void futex_wait(const Futex& word, std::uint32_t value, const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

inline void futex_wake(const Futex& word, std::uint32_t threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

} // namespace cliffless::os
