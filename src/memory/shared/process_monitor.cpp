#include "memory/shared/process_monitor.hpp"

#include "memory/mpi/imports.hpp"
#include "memory/mpi/library.hpp"
#include "memory/mpi/requests.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/process.hpp"

#include <atomic>
#include <set>
#include <utility>

namespace cliffless::shared {
namespace {

/// The beginnings of the names of functions that give memory to the system or to a device in ways
/// that we do not stage.
constexpr auto unstaged_functions = std::to_array<std::string_view>(
    {"aio_read", "aio_write", "lio_listio", "io_submit", "io_uring_", "ibv_reg_mr", "process_vm_",
     "recvmmsg", "sendmmsg", "vmsplice"});

constinit std::atomic<void (*)()> change_listener = nullptr;
/// To list the libraries opens them.
constinit thread_local bool is_listing = false;

/// A failure to fall back cannot be thrown at C code, and must not be ignored.
void notify_listener() noexcept {
  if (!is_listing) change_listener.load()();
}

/// For a redirected function that is about to do something unsafe.
void demand_fallback(std::string reason);

void on_loader_call(std::string_view symbol) {
  if (mpi::is_function(symbol)) demand_fallback("the program looks up " + std::string(symbol));
  notify_listener();
}

class ProcessMonitor {
public:
  ProcessMonitor() { mpi::fall_back = demand_fallback; }

  /// `start` is called under the lock, if this is the first update and it finds no reason.
  template <typename Start> FallbackReason update(const DriverIdentity* driver, Start start) {
    const os::LoadCounts counts = os::LoadCounts::now();
    if (counts.loads == safe_load_count_) return std::nullopt;
    // A library's constructor holds the loader's lock and may want ours, so that one comes first.
    is_listing = true;
    const std::vector<os::LoadedObject> objects = os::LoadedObject::all();
    is_listing = false;
    const std::lock_guard lock(mutex_);
    if (reason_ && !mpi::has_open_requests()) return reason_;

    const bool is_first = !driver_;
    if (is_first) {
      driver_ = *driver;
      stages_mpi_ = has_open_mpi_ && std::ranges::any_of(objects, mpi::is_client);
    }
    // Another object may have taken the place of one that has gone.
    if (std::exchange(unloads_, counts.unloads) != counts.unloads) seen_.clear();
    std::vector<const os::LoadedObject*> added;
    for (const os::LoadedObject& object : objects)
      if (!is_driver(object) && seen_.insert(object.identity()).second) added.push_back(&object);

    if (is_first)
      reason_ = inspect_process(objects.front());
    else if (!reason_ && !os::is_serving_faults())
      reason_ = "a library has replaced the handler of SIGSEGV";
    for (const os::LoadedObject* object : added)
      if (!reason_) reason_ = inspect(*object);
    if (is_first && reason_) return reason_;
    if (is_first) start();
    // Even one that causes a fallback may end an MPI request that has our copies.
    for (const os::LoadedObject* object : added)
      if (const FallbackReason failure = redirect_calls(*object); !reason_) reason_ = failure;
    if (!reason_) safe_load_count_ = counts.loads;
    return reason_;
  }

  void report(std::string reason) {
    const std::lock_guard lock(mutex_);
    if (!reason_) reason_ = std::move(reason);
    safe_load_count_ = 0;
  }

private:
  bool is_driver(const os::LoadedObject& object) const {
    const std::string name = object.name();
    return std::ranges::any_of(driver_->files,
                               [&](const std::string& start) { return name.starts_with(start); });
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

  FallbackReason inspect(const os::LoadedObject& object) const {
    if (object.contains(reinterpret_cast<const void*>(on_loader_call))) return std::nullopt;
    const std::string name = object.name();
    if (name.starts_with("vgpreload_")) return "the program runs under Valgrind";
    if (stages_mpi_ && mpi::is_implementation(object)) return std::nullopt;
    if (FallbackReason reason = stages_mpi_ ? mpi::inspect(object) : std::nullopt) return reason;
    // These texts are there whether the library is linked statically, dynamically or by dlopen.
    if (!stages_mpi_ && object.mentions("MPI_Init")) return name + " uses MPI";
    if (!driver_->library.empty() && object.mentions(driver_->library))
      return name + " uses " + driver_->library;
    FallbackReason reason;
    object.for_each_import([&](std::string_view function, void**, os::Slot) {
      for (const std::string_view start : unstaged_functions)
        if (function.starts_with(start)) reason = name + " calls " + std::string(function);
    });
    return reason;
  }

  FallbackReason redirect_calls(const os::LoadedObject& object) const {
    FallbackReason reason;
    if (stages_mpi_ && !mpi::is_implementation(object)) reason = mpi::guard_calls(object);
    if (const char* name = redirects_.apply_to(object))
      reason = "the calls of " + object.name() + " to " + name + " cannot be redirected";
    return reason;
  }

  const bool has_open_mpi_ = mpi::library() != nullptr;
  const os::Redirects redirects_{os::io_redirects(), os::signal_redirects(),
                                 os::loader_redirects(on_loader_call),
                                 has_open_mpi_ ? mpi::staged_calls() : std::vector<os::Redirect>()};
  std::atomic<std::uint64_t> safe_load_count_ = 0;

  os::LeafMutex mutex_; ///< Guards what follows.
  std::optional<DriverIdentity> driver_;
  bool stages_mpi_ = false;
  std::set<Address> seen_;
  std::uint64_t unloads_ = 0;
  FallbackReason reason_;
};

ProcessMonitor& monitor() {
  return os::immortal_without_guard([] { return ProcessMonitor(); });
}

void demand_fallback(std::string reason) {
  monitor().report(std::move(reason));
  notify_listener();
}

} // namespace

FallbackReason monitor_process(const DriverIdentity& driver, os::Resolver resolver,
                               void (*on_change)()) {
  return monitor().update(&driver, [&] {
    change_listener = on_change;
    os::start_serving_faults(resolver);
  });
}

FallbackReason inspect_new_libraries() {
  return monitor().update(nullptr, [] {});
}

} // namespace cliffless::shared
