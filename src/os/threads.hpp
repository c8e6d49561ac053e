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

/// Starts a thread with at least `least_stack_bytes` of stack, or throws std::system_error.
void start_thread(std::function<void()> body);
/// Starts a thread for the program's code, or throws std::system_error. It takes only the signals
/// of its own faults, and a profiler's. Returns its stack, which stays for the life of the process.
/// To use more of that than `least_stack_bytes` takes grow_stack().
AddressRange start_worker_thread(const std::string& name, std::size_t most_stack_bytes,
                                 std::function<void()> body);
/// Names this thread, and leaves all signals but SIGSEGV to the program's own threads.
void become_service_thread(const char* name);

/// Zero if the mutex is free.
ThreadId owner_of(std::mutex& mutex);
bool try_lock_for(std::mutex& mutex, std::chrono::nanoseconds limit);

} // namespace cliffless::os
