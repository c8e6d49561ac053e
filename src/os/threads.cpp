#include "os/threads.hpp"

#include "os/cores.hpp"
#include "os/mappings.hpp"

#include <atomic>
#include <csignal>
#include <memory>
#include <system_error>

#include <pthread.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

void set_up_thread(const char* name, std::initializer_list<int> unblocked) {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : unblocked) sigdelset(&signals, signal);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  pthread_setname_np(pthread_self(), name);
}

} // namespace

ThreadId thread_id() { return gettid(); }

bool is_on_this_threads_stack(Address address) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
  void* low = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &low, &bytes);
  pthread_attr_destroy(&attributes);
  return AddressRange::of(low, bytes).contains(address);
}

AddressRange start_worker_thread(const std::string& name, std::size_t most_stack_bytes,
                                 std::function<void()> body) {
  using Start = std::pair<std::string, std::function<void()>>;
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<Start> start(static_cast<Start*>(argument));
    set_up_thread(start->first.c_str(),
                  {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF});
    use_all_cores();
    start->second();
    return nullptr;
  };

  constexpr std::size_t guard_bytes = mebibyte;
  AddressRange stack = reserve_stack(most_stack_bytes, guard_bytes);
  // Under mlockall(), even addresses count against the limit of locked memory.
  if (stack.empty()) stack = reserve_stack(least_stack_bytes, guard_bytes);
  if (stack.empty() || !grow_stack(stack, least_stack_bytes))
    throw std::system_error(errno, std::generic_category());
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  auto* start = new Start(name, std::move(body));
  pthread_t thread{};
  const int code = pthread_create(&thread, &attributes, run, start);
  pthread_attr_destroy(&attributes);
  if (code == 0) return stack;
  delete start;
  unmap({stack.begin - guard_bytes, stack.end});
  throw std::system_error(code, std::generic_category());
}

/// A thread that blocked SIGSEGV would make the process unfit for memory that faults.
void become_service_thread(const char* name) { set_up_thread(name, {SIGSEGV}); }

/// glibc notes the owner of every kind of mutex.
ThreadId owner_of(std::mutex& mutex) {
  return std::atomic_ref(mutex.native_handle()->__data.__owner).load(std::memory_order_relaxed);
}

bool try_lock_for(std::mutex& mutex, std::chrono::nanoseconds limit) {
  const std::chrono::nanoseconds end = std::chrono::system_clock::now().time_since_epoch() + limit;
  const timespec deadline{end.count() / std::nano::den, end.count() % std::nano::den};
  return pthread_mutex_timedlock(mutex.native_handle(), &deadline) == 0;
}

} // namespace cliffless::os
