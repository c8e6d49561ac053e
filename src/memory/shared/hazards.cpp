#include "memory/shared/hazards.hpp"

#include "memory/mpi/boundary.hpp"
#include "memory/mpi/calls.hpp"
#include "memory/mpi/library.hpp"
#include "memory/mpi/requests.hpp"
#include "memory/shared/io.hpp"
#include "os/loaded_objects.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

namespace cliffless::shared {
namespace {

/// The beginnings of the names of functions that give memory to the system or to a device in ways
/// that we do not stage.
constexpr auto unstaged_functions = std::to_array<std::string_view>(
    {"aio_read", "aio_write", "lio_listio", "io_submit", "io_uring_", "ibv_reg_mr", "process_vm_",
     "recvmmsg", "sendmmsg", "vmsplice"});

constinit std::atomic<void (*)()> load_listener = nullptr;
/// Our own look at the libraries opens them.
constinit thread_local bool is_looking = false;

/// A failure to fall back cannot be thrown at C code, and must not be ignored.
void announce_load() noexcept {
  if (!is_looking) load_listener.load()();
}

// Both functions find their caller by the return address, which a tail call keeps.

void* our_dlsym(void* handle, const char* name) {
  if (mpi::is_function(name)) report_hazard(std::string("the program looks up ") + name);
  announce_load();
  [[clang::musttail]] return os::original<our_dlsym>(handle, name);
}

/// The caller matters only to a name that is searched for, or that has $ORIGIN in it.
void* our_dlopen(const char* file, int mode) {
  if (!file || !std::strchr(file, '/') || std::strchr(file, '$')) [[clang::musttail]]
    return os::original<our_dlopen>(file, mode);
  void* handle = os::original<our_dlopen>(file, mode);
  if (handle) announce_load();
  return handle;
}

/// A value from the status file of a process or a thread. Zero if it cannot be read.
std::uint64_t status_of(const std::filesystem::path& task, std::string_view key) {
  std::ifstream status(task / "status");
  std::uint64_t value = 0;
  for (std::string word; status >> word;)
    if (word == key) status >> std::hex >> value;
  return value;
}

bool any_thread_blocks_faults() {
  // Only the C library can block its own signal, as it does for a moment to start a thread.
  constexpr std::uint64_t fault = std::uint64_t{1} << (SIGSEGV - 1);
  constexpr std::uint64_t internal = std::uint64_t{1} << (__SIGRTMIN - 1);
  std::error_code error;
  for (std::filesystem::directory_iterator thread("/proc/self/task", error), end; thread != end;
       thread.increment(error))
    if ((status_of(*thread, "SigBlk:") & (fault | internal)) == fault) return true;
  return false;
}

using Objects = std::vector<os::LoadedObject>;

class Watch {
public:
  Watch() {
    for (const std::vector<os::Redirect>& family :
         {io_redirects(),
          os::signal_redirects(),
          has_open_mpi_ ? mpi::staged_calls() : std::vector<os::Redirect>(),
          {os::redirect<our_dlsym>("dlsym"), os::redirect<our_dlopen>("dlopen")}})
      for (const os::Redirect& function : family)
        if (void* definition = dlsym(RTLD_DEFAULT, function.name)) {
          *function.original = definition;
          redirects_.emplace(function.name, function);
        }
  }

  /// `start` is called under the lock, if this is the first look and it has found no hazard.
  template <typename Start> Hazard look(const DriverIdentity* driver, Start start) {
    const os::LoadCounts counts = os::LoadCounts::now();
    if (counts.loads == harmless_loads_) return std::nullopt;
    // A library's constructor holds the loader's lock and may want ours, so that one comes first.
    is_looking = true;
    const Objects objects = os::LoadedObject::all();
    is_looking = false;
    const std::lock_guard lock(mutex_);
    if (hazard_ && !mpi::has_open_requests()) return hazard_;

    const bool is_first = !driver_;
    if (is_first) {
      driver_ = *driver;
      stages_mpi_ = has_open_mpi_ && std::ranges::any_of(objects, mpi::is_client);
    }
    // Another object may have taken the place of one that has gone.
    if (std::exchange(unloads_, counts.unloads) != counts.unloads) seen_.clear();
    std::vector<const os::LoadedObject*> fresh;
    for (const os::LoadedObject& object : objects)
      if (!is_driver(object) && seen_.insert(object.identity()).second) fresh.push_back(&object);

    if (is_first)
      hazard_ = inspect_process(objects.front());
    else if (!hazard_ && !os::is_serving_faults())
      hazard_ = "a library has replaced the handler of SIGSEGV";
    for (const os::LoadedObject* object : fresh)
      if (!hazard_) hazard_ = inspect(*object);
    if (is_first && hazard_) return hazard_;
    if (is_first) start();
    // Even one that is a hazard may end an MPI request that has our copies.
    for (const os::LoadedObject* object : fresh)
      if (const Hazard failure = redirect_calls(*object); !hazard_) hazard_ = failure;
    if (!hazard_) harmless_loads_ = counts.loads;
    return hazard_;
  }

  void report(std::string reason) {
    const std::lock_guard lock(mutex_);
    if (!hazard_) hazard_ = std::move(reason);
    harmless_loads_ = 0;
  }

private:
  bool is_driver(const os::LoadedObject& object) const {
    const std::string name = object.name();
    return std::ranges::any_of(driver_->files,
                               [&](const std::string& start) { return name.starts_with(start); });
  }

  Hazard inspect_process(const os::LoadedObject& program) const {
    // It would stop at every fault, and would show the host's copy of what the device has changed.
    if (status_of("/proc/self", "TracerPid:") != 0) return "a debugger is attached";
    if (any_thread_blocks_faults()) return "a thread blocks SIGSEGV";
    // Its calls to its own functions go through no table.
    for (const auto& [name, function] : redirects_)
      if (program.contains(*function.original))
        return "the program has its own " + std::string(name) + ", as it does with a sanitizer";
    return std::nullopt;
  }

  Hazard inspect(const os::LoadedObject& object) const {
    if (object.contains(reinterpret_cast<const void*>(our_dlsym))) return std::nullopt;
    const std::string name = object.name();
    if (name.starts_with("vgpreload_")) return "the program runs under Valgrind";
    if (stages_mpi_ && mpi::is_behind_boundary(object)) return std::nullopt;
    if (Hazard hazard = stages_mpi_ ? mpi::inspect(object) : std::nullopt) return hazard;
    // These texts are there whether the library is linked statically, dynamically or by dlopen.
    if (!stages_mpi_ && object.mentions("MPI_Init")) return name + " uses MPI";
    if (!driver_->library.empty() && object.mentions(driver_->library))
      return name + " uses " + driver_->library;
    Hazard hazard;
    object.for_each_import([&](std::string_view function, void**, os::Slot) {
      for (const std::string_view start : unstaged_functions)
        if (function.starts_with(start)) hazard = name + " calls " + std::string(function);
    });
    return hazard;
  }

  Hazard redirect_calls(const os::LoadedObject& object) const {
    Hazard hazard;
    if (stages_mpi_ && !mpi::is_behind_boundary(object)) hazard = mpi::guard_calls(object);
    object.for_each_import([&](std::string_view name, void** slot, os::Slot kind) {
      const auto found = redirects_.find(name);
      if (found == redirects_.end()) return;
      const os::Redirect& function = found->second;
      if ((kind != os::Slot::variable || *slot == *function.original) &&
          !object.overwrite(slot, function.replacement))
        hazard = "the calls of " + object.name() + " to " + function.name + " cannot be redirected";
    });
    return hazard;
  }

  const bool has_open_mpi_ = mpi::library() != nullptr;
  std::unordered_map<std::string_view, os::Redirect> redirects_;
  std::atomic<std::uint64_t> harmless_loads_ = 0;

  std::mutex mutex_; ///< Guards what follows.
  std::optional<DriverIdentity> driver_;
  bool stages_mpi_ = false;
  std::set<Address> seen_;
  std::uint64_t unloads_ = 0;
  Hazard hazard_;
};

Watch& watch() {
  static auto* const instance = new Watch;
  return *instance;
}

} // namespace

Hazard watch_process(const DriverIdentity& driver, os::Resolver resolver, void (*on_load)()) {
  return watch().look(&driver, [&] {
    load_listener = on_load;
    os::start_serving_faults(resolver);
  });
}

Hazard inspect_new_libraries() {
  return watch().look(nullptr, [] {});
}

void report_hazard(std::string reason) {
  watch().report(std::move(reason));
  announce_load();
}

} // namespace cliffless::shared
