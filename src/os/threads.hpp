// What std::thread and std::mutex do not offer.
#pragma once

#include "support/address_range.hpp"

#include <chrono>
#include <functional>
#include <mutex>
#include <string>

namespace cliffless::os {

/// The system's number for a thread, which is never zero.
using ThreadId = int;

inline constexpr std::size_t least_stack_bytes = 8 * mebibyte;

ThreadId thread_id();
bool is_on_this_threads_stack(Address address);

/// A stack of this size leaves a thread `least_stack_bytes`. It takes the dynamic loader's lock.
std::size_t deep_stack_bytes();

/// Starts a thread with a deep stack, or throws std::system_error.
void start_thread(std::function<void()> body);
/// Starts one that runs none of the program's code, and leaves all signals but SIGSEGV to the
/// program's threads. Its stack is at least the usual one. The name must be a literal.
void start_service_thread(const char* name, std::size_t stack_bytes, std::function<void()> body);
/// Starts a thread for the program's code, or throws std::system_error. It takes only the signals
/// of its own faults, and a profiler's. Returns its stack, which stays for the life of the process.
/// To use more of that than `least_stack_bytes` takes grow_stack().
AddressRange start_worker_thread(const std::string& name, std::size_t most_stack_bytes,
                                 std::function<void()> body);
/// Makes this thread as start_service_thread() would have.
void become_service_thread(const char* name);

/// Zero if the mutex is free.
ThreadId owner_of(std::mutex& mutex);
bool try_lock_for(std::mutex& mutex, std::chrono::nanoseconds limit);

} // namespace cliffless::os
