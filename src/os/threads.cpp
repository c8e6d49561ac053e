#include "os/threads.hpp"

#include "os/cores.hpp"
#include "os/loaded_objects.hpp"
#include "os/mappings.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <optional>
#include <system_error>

#include <pthread.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

/// What a thread of the runtime's own had inherited, and passes on to those that it starts.
struct Inheritance {
  sigset_t signals;
  std::array<char, 16> name;
};
constinit thread_local std::optional<Inheritance> inheritance;

/// What this thread has from the program.
Inheritance own_inheritance() {
  if (inheritance) return *inheritance;
  Inheritance own{};
  pthread_sigmask(SIG_BLOCK, nullptr, &own.signals);
  pthread_getname_np(pthread_self(), own.name.data(), own.name.size());
  return own;
}

void set_up_thread(const Inheritance& inherited, std::initializer_list<int> unblocked) {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : unblocked) sigdelset(&signals, signal);
  inheritance = inherited;
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

/// Destroys the attributes, and returns an error's number or zero. The thread has its name, unless
/// that is null, when this returns: it may be long before it runs, and others know ours by theirs.
int start_detached(pthread_attr_t& attributes, const char* name, std::function<void()> body) {
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<std::function<void()>> own(static_cast<std::function<void()>*>(argument));
    use_all_cores();
    (*own)();
    return nullptr;
  };
  auto* argument = new std::function(std::move(body));
  pthread_t thread{};
  const int code = pthread_create(&thread, &attributes, run, argument);
  pthread_attr_destroy(&attributes);
  if (code != 0) {
    delete argument;
    return code;
  }
  if (name) pthread_setname_np(thread, name);
  pthread_detach(thread);
  return 0;
}

void start_with_stack(std::size_t least_bytes, const char* name, std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t usual = 0;
  pthread_attr_getstacksize(&attributes, &usual);
  pthread_attr_setstacksize(&attributes, std::max(usual, least_bytes));
  if (const int code = start_detached(attributes, name, std::move(body)))
    throw std::system_error(code, std::generic_category());
}

/// A thread that blocked SIGSEGV would make the process unfit for memory that faults.
void set_up_service_thread(const char* name, const Inheritance& inherited) {
  set_up_thread(inherited, {SIGSEGV});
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

std::size_t deep_stack_bytes() { return least_stack_bytes + thread_local_bytes(); }

void start_thread(std::function<void()> body) {
  if (inheritance)
    body = [inherited = *inheritance, body = std::move(body)] {
      pthread_sigmask(SIG_SETMASK, &inherited.signals, nullptr);
      pthread_setname_np(pthread_self(), inherited.name.data());
      body();
    };
  start_with_stack(deep_stack_bytes(), nullptr, std::move(body));
}

void start_service_thread(const char* name, std::size_t stack_bytes, std::function<void()> body) {
  start_with_stack(stack_bytes, name,
                   [name, inherited = own_inheritance(), body = std::move(body)] {
                     set_up_service_thread(name, inherited);
                     body();
                   });
}

AddressRange start_worker_thread(const std::string& name, std::size_t most_stack_bytes,
                                 std::function<void()> body) {
  constexpr std::size_t guard_bytes = mebibyte;
  const std::size_t top_bytes = round_up(thread_local_bytes(), page_bytes());
  AddressRange stack = reserve_stack(most_stack_bytes + top_bytes, guard_bytes);
  // Under mlockall(), even addresses count against the limit of locked memory.
  if (stack.empty()) stack = reserve_stack(least_stack_bytes + top_bytes, guard_bytes);
  if (stack.empty() || !grow_stack(stack, least_stack_bytes + top_bytes))
    throw std::system_error(errno, std::generic_category());

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const int code = start_detached(
      attributes, name.c_str(), [inherited = own_inheritance(), body = std::move(body)] {
        set_up_thread(inherited, {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF});
        body();
      });
  if (code == 0) return {stack.begin, stack.end - top_bytes};
  unmap({stack.begin - guard_bytes, stack.end});
  throw std::system_error(code, std::generic_category());
}

void become_service_thread(const char* name) { set_up_service_thread(name, own_inheritance()); }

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
