#include "memory/columns/process.hpp"

#include "memory/columns/layout.hpp"
#include "memory/columns/table.hpp"
#include "memory/shared/shared_memory.hpp"
#include "record/remarks.hpp"
#include "runtime/errors.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

#include <map>
#include <pthread.h>
#include <unistd.h>

namespace cliffless::columns {
namespace {

using Exposure = Site::Exposure;

/// How far the look for code that could see USM has come.
enum class Watch : std::uint8_t { unneeded, wanted, kept };

constinit std::atomic<Watch> watch = Watch::unneeded;
/// A child keeps the count of the fork that made it.
constinit std::atomic<unsigned> forks = 0;
constinit std::atomic<bool> is_child = false;

struct Process {
  std::mutex mutex;                   ///< Taken after any keeper's.
  std::string ban_on_usm, ban_on_all; ///< The reasons, if there are any.
  Commands waiting_kernels;
  std::map<Device*, Lane*> lanes;
  Remarks remarks{"layout.txt"};
};

Process& process() {
  static auto* const instance = new Process;
  return *instance;
}

/// One at a time, so that it waits for no keeper while it holds another.
template <typename Chosen, typename Action> void for_keepers(Chosen is_chosen, Action act) {
  for (const KeeperPtr& keeper : keepers_of(all_memory)) {
    if (!is_chosen(keeper->site)) continue;
    const Hold hold({keeper});
    act(*keeper);
  }
}

void ban(const std::string& reason, bool only_usm) {
  {
    const std::lock_guard lock(process().mutex);
    std::string& ban = only_usm ? process().ban_on_usm : process().ban_on_all;
    if (ban.empty()) ban = reason;
  }
  for_keepers([&](const Site& site) { return !only_usm || site.exposure != Exposure::none; },
              [&](Keeper& keeper) { keeper.give_up(reason, true); });
}

bool on_fallback(const std::string& reason) {
  // A compilation of ours has looked for a symbol. The hazard stays, so it will be told again.
  if (Hold::is_on_this_thread()) return false;
  ban(reason, true);
  return true;
}

bool before_host_access(Address address) {
  const KeeperPtr keeper = keeper_at(address);
  if (!keeper) return false;
  if (keeper->has_columns()) {
    const Hold hold({keeper});
    keeper->retreat(nullptr, "the host uses it");
  } else {
    keeper->note_fault();
  }
  return keeper->site.exposure == Exposure::direct;
}

/// A child gets a copy of the host's memory, which must have the declared layout.
void before_fork() noexcept {
  ++forks;
  for_keepers([](const Site& site) { return site.device->properties().shares_host_memory; },
              [](Keeper& keeper) { keeper.retreat(nullptr, "the process forks"); });
}

void prepare_for_forks() {
  static std::once_flag once;
  std::call_once(once,
                 [] { pthread_atfork(before_fork, [] { --forks; }, [] { is_child = true; }); });
}

/// A driver's compiler is gone before the handlers that were registered ahead of its first use. But
/// exit() destroys the calling thread's own objects before it runs any handler.
struct MainThreadEnd {
  ~MainThreadEnd() {
    try {
      if (gettid() == getpid()) prepare_for_exit();
    } catch (...) {
      warn_of_current_exception();
    }
  }
};

[[gnu::constructor]] void watch_for_exit() { thread_local const MainThreadEnd end; }

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(Error::Kind::unsupported, reason);
}

} // namespace

bool is_eager() { return settings().layout == LayoutPolicy::eager; }

bool is_forked_child() { return is_child; }

bool notices_every_access() { return notices_every_access(before_host_access); }

bool process_allows_columns(const Site& site) {
  prepare_for_forks();
  const bool is_usm = site.exposure != Exposure::none;
  if (site.exposure == Exposure::direct && site.is_shared && !notices_every_access())
    refuse("system calls could use it unnoticed, as the process may not use userfaultfd");
  if (site.exposure == Exposure::foreign && !site.device->overlay_memory())
    refuse("other users of the device's driver could not be told");
  if (site.exposure == Exposure::mirrored && shared::own_mirror(site.bytes).empty())
    refuse("it has moved to pinned host memory");

  // A ban is there before the watch that found it is kept.
  Watch state = Watch::unneeded;
  if (is_usm) watch.compare_exchange_strong(state, Watch::wanted);
  const std::lock_guard lock(process().mutex);
  if (!process().ban_on_all.empty()) refuse(process().ban_on_all);
  if (is_usm && !process().ban_on_usm.empty()) refuse(process().ban_on_usm);
  return (!is_usm || state == Watch::kept) && forks == 0 &&
         process().waiting_kernels.are_done_outside(nullptr);
}

void before_submission() {
  if (watch.load(std::memory_order_relaxed) != Watch::wanted) return;
  DriverIdentity driver;
  for (Device* device : available_devices().devices)
    if (const OverlayMemory* memory = device->overlay_memory()) driver = memory->driver();
  static constexpr shared::FaultListener bystander{before_host_access, on_fallback};
  if (const std::optional<std::string> hazard = shared::watch_for(bystander, driver))
    ban(*hazard, true);
  watch = Watch::kept;
}

void note_waiting_kernel(Lane& lane, Ticket ticket) {
  const std::lock_guard lock(process().mutex);
  process().waiting_kernels.add(lane, ticket);
}

bool make_room(Device& device) {
  if (Hold::is_on_this_thread()) return false;
  bool has_freed = false;
  for_keepers([&](const Site& site) { return site.device == &device; },
              [&](Keeper& keeper) {
                if (!keeper.holds_memory()) return;
                keeper.give_up("the program needs the memory", false);
                has_freed = true;
              });
  return has_freed;
}

void give_up(const std::string& reason) { ban(reason, false); }

void prepare_for_exit() {
  if (is_forked_child()) return;
  for_keepers([](const Site& site) { return !site.device->properties().shares_host_memory; },
              [](Keeper& keeper) {
                if (keeper.has_columns()) keeper.give_up("the program ends", true);
              });
}

Lane& own_lane(Device& device) {
  const std::lock_guard lock(process().mutex);
  Lane*& lane = process().lanes[&device];
  if (!lane) lane = &Lane::take(device);
  return *lane;
}

void remark(const std::string& text) { process().remarks.add(text); }

} // namespace cliffless::columns
