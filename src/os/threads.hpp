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

ThreadId thread_id();
bool is_on_this_threads_stack(Address address);

/// Starts a thread for the program's code, or throws std::system_error. It takes only the signals
/// of its own faults, and a profiler's. Its stack stays for the life of the process.
void start_worker_thread(const std::string& name, std::size_t stack_bytes,
                         std::function<void()> body);
/// Names this thread, and leaves all signals but SIGSEGV to the program's own threads.
void become_service_thread(const char* name);

/// Zero if the mutex is free.
ThreadId owner_of(std::mutex& mutex);
bool try_lock_for(std::mutex& mutex, std::chrono::nanoseconds limit);

} // namespace cliffless::os
