// Unlike std::atomic::wait, these never spin, take a timeout, and are safe in a signal handler.
#pragma once

#include <atomic>
#include <ctime>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cliffless::os {

template <typename T>
concept FutexWord = sizeof(T) == 4;

/// Sleeps if the word has this value. It may return for no reason.
template <FutexWord T>
void futex_wait(const std::atomic<T>& word, T value, const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

template <FutexWord T> void futex_wake(const std::atomic<T>& word, unsigned threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

} // namespace cliffless::os
