#include "memory/shared/process_monitor.hpp"

#include "memory/mpi/imports.hpp"
#include "memory/mpi/library.hpp"
#include "memory/mpi/requests.hpp"
#include "memory/shared/driver_users.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/process.hpp"
#include "os/signal_deferral.hpp"
#include "os/system_calls.hpp"

#include <atomic>
#include <set>
#include <utility>

namespace cliffless::shared {
namespace {

using Objects = std::span<const os::LoadedObject>;
using Role = DriverUsers::Role;
using Then = os::CallGuard::Then;

constinit std::atomic<const ProcessListener*> listener = nullptr;
/// To list the libraries opens them.
constinit thread_local bool is_listing = false;
constinit thread_local bool is_in_native_call = false;

/// A failure cannot be thrown at C code, and the call must not go on with stale data.
void before_unsafe_call(const char* function, const auto& prepare) noexcept {
  try {
    prepare();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cliffless: cannot make shared memory safe for %s: %s\n", function,
                 error.what());
    std::abort();
  }
}

void on_loader_call() noexcept {
  // A fallback waits for the native calls, so those leave the inspection to a later call.
  if (is_listing || is_in_native_call) return;
  try {
    listener.load()->on_change();
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
    // The reason stays, so the next submission meets the same error and throws it.
  }
}

/// For a redirected function that is about to do something unsafe.
void demand_fallback(std::string reason);
void* substitute_symbol(std::string_view name, void* function, const void* caller);

constexpr os::CallGuard fallback_guard{[](os::GuardedCall& call) noexcept {
  static constinit std::atomic<bool> has_fallen_back = false;
  if (!has_fallen_back) demand_fallback(std::string("the program calls ") + call.name);
  has_fallen_back = true;
  return Then::call;
}};

/// No function of NVIDIA's libraries has half as many.
constexpr std::size_t native_stack_words = 64;

Then before_native_call(os::GuardedCall& call) noexcept {
  // Detours also catch the libraries' calls among themselves.
  if (std::exchange(is_in_native_call, true)) return Then::call;
  os::SignalDeferral::begin();
  before_unsafe_call(call.name, listener.load()->begin_native_call);
  return Then::call_and_come_back;
}

bool after_native_call(os::GuardedCall&) noexcept {
  is_in_native_call = false;
  listener.load()->end_native_call();
  os::SignalDeferral::end();
  return false;
}

constexpr os::CallGuard native_call_guard{before_native_call, after_native_call,
                                          native_stack_words};

/// For a function that starts no work, but takes the driver's locks.
constexpr os::CallGuard idle_call_guard{[](os::GuardedCall&) noexcept {
                                          if (!os::SignalDeferral::is_needed()) return Then::call;
                                          os::SignalDeferral::begin();
                                          return Then::call_and_come_back;
                                        },
                                        [](os::GuardedCall&) noexcept {
                                          os::SignalDeferral::end();
                                          return false;
                                        },
                                        native_stack_words};

class ProcessMonitor {
public:
  ProcessMonitor() { mpi::fall_back = demand_fallback; }

  /// Both arguments are null unless this may be the first update.
  FallbackReason update(const DriverIdentity* driver, const ProcessListener* first_listener) {
    const os::LoadCounts counts = os::LoadCounts::now();
    if (counts.loads == safe_load_count_) return std::nullopt;
    // A library's constructor holds the loader's lock and may want ours, so that one comes first.
    is_listing = true;
    const std::vector<os::LoadedObject> objects = os::LoadedObject::all();
    is_listing = false;
    const std::lock_guard lock(mutex_);
    if (reason_ && !mpi::has_open_requests()) return reason_;

    const bool is_first = !users_;
    if (is_first) {
      users_.emplace(*driver, native_call_guard, fallback_guard);
      stages_mpi_ = has_open_mpi_ && std::ranges::any_of(objects, mpi::is_client);
      for (const os::LoadedObject& object : objects)
        if (object.soname() == "libc.so.6")
          c_library_ = os::LoadedObject::containing(pointer_to(object.identity()));
    }
    const std::vector<const os::LoadedObject*> added = take_new(objects, counts);

    if (is_first)
      reason_ = inspect_process(objects.front());
    else if (!reason_ && !os::is_serving_faults())
      reason_ = "a library has replaced the handler of SIGSEGV";
    for (const os::LoadedObject* object : added)
      if (!reason_) reason_ = inspect(*object, objects, is_first);
    if (is_first && reason_) return reason_;
    if (is_first) {
      earlier_loan_ = find_loan(added);
      listener = first_listener;
      os::start_serving_faults(first_listener->serve_fault);
    }
    if (!reason_ && users_->has_escapes()) {
      listener.load()->on_unseen_native_calls();
      reason_ = users_->guard_escapes(objects);
    }
    // Even one that causes a fallback may end an MPI request that has our copies.
    for (const os::LoadedObject* object : added)
      if (const FallbackReason failure = redirect_calls(*object, objects); !reason_)
        reason_ = failure;
    if (!reason_) safe_load_count_ = counts.loads;
    return reason_;
  }

  void report(std::string reason) {
    const std::lock_guard lock(mutex_);
    if (!reason_) reason_ = std::move(reason);
    safe_load_count_ = 0;
  }

  bool watches(const DriverIdentity& driver) {
    const std::lock_guard lock(mutex_);
    return users_ && users_->driver().library == driver.library;
  }

  FallbackReason earlier_loan() {
    const std::lock_guard lock(mutex_);
    return earlier_loan_;
  }

  /// As LoaderListener::substitute, with a reason to fall back if nothing will do.
  std::pair<void*, FallbackReason> substitute(std::string_view name, void* function,
                                              const void* caller) {
    const std::string unguarded = "the program looks up " + std::string(name);
    if (mpi::is_function(name)) return {nullptr, unguarded};
    const std::vector<void*> candidates =
        function ? std::vector<void*>() : os::LoadedObject::functions_named(name);
    const std::lock_guard lock(mutex_);
    if (reason_ || users_->role_at(caller) == Role::known) return {};
    for (const void* candidate : candidates)
      if (users_->guard_for(name, candidate)) return {nullptr, unguarded};
    if (!function) return {};
    // What it gets may be a variable, or a table of functions.
    if (users_->role_at(function) == Role::unknown) return {nullptr, unguarded};
    if (os::hides_memory_in_request(name) && !stages_mpi_) return {nullptr, unguarded};

    const os::CallGuard* guard = users_->guard_for(name, function);
    void* guarded =
        guard ? os::guarded(function, name, *guard) : guard_of_c_library(name, {}, function);
    if (!guarded) return {nullptr, unguarded};
    return {guarded == function ? nullptr : guarded, std::nullopt};
  }

private:
  /// Those that are to be inspected and redirected.
  std::vector<const os::LoadedObject*> take_new(Objects objects, os::LoadCounts counts) {
    // Another object may have taken the place of one that has gone.
    if (std::exchange(unloads_, counts.unloads) != counts.unloads) {
      seen_.clear();
      users_->clear();
    }
    std::vector<const os::LoadedObject*> added;
    for (const os::LoadedObject& object : objects) {
      if (!seen_.insert(object.identity()).second) continue;
      users_->add(object);
      if (!users_->is_driver(object)) added.push_back(&object);
    }
    return added;
  }

  FallbackReason inspect_process(const os::LoadedObject& program) const {
    // It would stop at every fault, and would show the host's copy of what the device has changed.
    if (os::is_debugger_attached()) return "a debugger is attached";
    if (os::any_thread_blocks_faults()) return "a thread blocks SIGSEGV";
    // Its calls to its own functions go through no table.
    if (const char* name = redirects_.find_defined_by(program))
      return "the program has its own " + std::string(name) + ", as it does with a sanitizer";
    return std::nullopt;
  }

  FallbackReason inspect(const os::LoadedObject& object, Objects objects, bool is_first) {
    if (object.contains(reinterpret_cast<const void*>(on_loader_call)) ||
        users_->role_of(object) == Role::known)
      return std::nullopt;
    const std::string name = object.name();
    if (name.starts_with("vgpreload_")) return "the program runs under Valgrind";
    if (stages_mpi_ && mpi::is_implementation(object)) return std::nullopt;
    if (FallbackReason reason = stages_mpi_ ? mpi::inspect(object) : std::nullopt) return reason;
    // This text is there whether the library is linked statically, dynamically or by dlopen.
    if (!stages_mpi_ && object.mentions("MPI_Init")) return name + " uses MPI";
    return users_->note_escapes(object, objects, is_first);
  }

  /// Before their imports are patched.
  FallbackReason find_loan(std::span<const os::LoadedObject* const> objects) const {
    for (const os::LoadedObject* object : objects) {
      if (users_->role_of(*object) == Role::known) continue;
      for (const os::Import& import : object->imports()) {
        const bool is_untracked = users_->role_at(*import.slot) == Role::known &&
                                  users_->guard_for(import.name, *import.slot) == &fallback_guard;
        if ((is_untracked || os::lends_memory(import.name)) && object->is_bound(import))
          return object->name() + " may have called " + std::string(import.name);
      }
    }
    return std::nullopt;
  }

  /// `function` itself unless it is the C library's or stands for that. Null if there are too many
  /// guards.
  void* guard_of_c_library(std::string_view name, std::string_view version, void* function) const {
    if (void* replacement = redirects_.replacement_for(name, function))
      return mpi::is_function(name) ? replacement : os::system_call_guard(replacement, name);
    const bool is_its = c_library_ && c_library_->definition_of(name, version) == function;
    return is_its ? os::system_call_guard(function, name) : function;
  }

  /// What an import is to hold. Null if there are too many guards.
  void* guard_of(const os::LoadedObject& object, const os::Import& import, Objects objects) const {
    void* held = *import.slot;
    if (!held || os::is_guarded(held)) return held;
    const bool is_redirected = redirects_.replacement_for(import.name, held);
    void* target = is_redirected ? held : object.target_of(import, objects);
    if (!target) return held;

    const os::CallGuard* guard = users_->guard_for(import, target, objects);
    if (os::hides_memory_in_request(import.name) ||
        (stages_mpi_ && mpi::needs_fallback(import.name)))
      guard = &fallback_guard;
    // Once it has been called, the loader may as well bind the slot in its own way.
    if (guard == &fallback_guard) return os::guarded(held, import.name, *guard);
    if (guard) {
      listener.load()->on_unseen_native_calls();
      return os::guarded(target, import.name, *guard);
    }
    if (import.kind == os::Slot::call && users_->role_at(target) == Role::known)
      return os::guarded(target, import.name, idle_call_guard);
    if (import.kind == os::Slot::variable) return held;
    void* guarded = guard_of_c_library(import.name, import.version, target);
    return guarded == target ? held : guarded;
  }

  FallbackReason redirect_calls(const os::LoadedObject& object, Objects objects) const {
    const auto failure = [&](std::string_view function) {
      return "the calls of " + object.name() + " to " + std::string(function) +
             " cannot be redirected";
    };
    if (const char* name = redirects_.apply_to(object)) return failure(name);
    if (users_->role_of(object) == Role::known || (stages_mpi_ && mpi::is_implementation(object)))
      return std::nullopt;
    for (const os::Import& import : object.imports())
      if (void* guard = guard_of(object, import, objects);
          guard != *import.slot && !(guard && object.overwrite(import.slot, guard)))
        return failure(import.name);
    return std::nullopt;
  }

  const bool has_open_mpi_ = mpi::library() != nullptr;
  const os::Redirects redirects_{os::io_redirects(), os::signal_redirects(),
                                 os::loader_redirects({on_loader_call, substitute_symbol}),
                                 has_open_mpi_ ? mpi::staged_calls() : std::vector<os::Redirect>()};
  std::atomic<std::uint64_t> safe_load_count_ = 0;

  os::Mutex<os::Rank::process_monitor> mutex_; ///< Guards what follows.
  std::optional<DriverUsers> users_;
  std::optional<os::LoadedObject> c_library_;
  bool stages_mpi_ = false;
  std::set<Address> seen_;
  std::uint64_t unloads_ = 0;
  FallbackReason reason_, earlier_loan_;
};

ProcessMonitor& monitor() {
  return os::immortal_without_guard([] { return ProcessMonitor(); });
}

void demand_fallback(std::string reason) {
  monitor().report(std::move(reason));
  before_unsafe_call("a library", listener.load()->on_change);
}

void* substitute_symbol(std::string_view name, void* function, const void* caller) {
  auto [substitute, reason] = monitor().substitute(name, function, caller);
  if (reason) demand_fallback(std::move(*reason));
  return substitute;
}

} // namespace

FallbackReason monitor_process(const DriverIdentity& driver, const ProcessListener& listener) {
  return monitor().update(&driver, &listener);
}

bool watches(const DriverIdentity& driver) { return monitor().watches(driver); }

FallbackReason inspect_new_libraries() { return monitor().update(nullptr, nullptr); }

FallbackReason earlier_loan() { return monitor().earlier_loan(); }

} // namespace cliffless::shared
