#include "memory/columns/process_state.hpp"

#include "memory/columns/columns.hpp"
#include "memory/columns/store_table.hpp"
#include "memory/shared/process_monitor.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"
#include "os/mappings.hpp"
#include "record/remarks.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

namespace cliffless::columns {
namespace {

using Visibility = RecordArray::Visibility;

/// The state of the watch for libraries that could use USM unseen by the runtime.
enum class Watch : std::uint8_t { unneeded, wanted, started };

constinit std::atomic<Watch> watch = Watch::unneeded;
/// A child keeps the count of the fork that made it.
constinit std::atomic<unsigned> forks = 0;
constinit std::atomic<bool> is_child = false;

struct Process {
  os::Mutex<os::Rank::column_tables> mutex;
  std::string usm_disabled_reason, all_disabled_reason; ///< Empty unless they are.
  PendingCommands waiting_kernels;
  Remarks remarks{"layout.txt"};
};

Process& process() { return os::immortal<Process>(); }

/// One at a time, so that it waits for no store while it holds another.
template <typename Filter, typename Action> void for_stores(Filter filter, Action action) {
  for (const StorePtr& store : stores_of(all_addresses)) {
    if (!std::invoke(filter, store->array)) continue;
    const StoreLocks locks({store});
    action(*store);
  }
}

void disable_columns(const std::string& reason, bool only_usm) {
  {
    const std::lock_guard lock(process().mutex);
    std::string& known = only_usm ? process().usm_disabled_reason : process().all_disabled_reason;
    if (known.empty()) known = reason;
  }
  for_stores([&](const RecordArray& array) { return !only_usm || array.is_usm(); },
             [&](ColumnStore& store) { store.free_columns(reason, true); });
}

bool on_fallback(const std::string& reason) {
  // A compilation of ours has looked up a symbol. The reason stays, so this is called again.
  if (StoreLocks::is_on_this_thread()) return false;
  disable_columns(reason, true);
  return true;
}

bool before_host_access(Address address) {
  const StorePtr store = store_at(address);
  if (!store) return false;
  if (store->has_columns()) {
    const StoreLocks locks({store});
    store->restore_layout(nullptr, "the host uses it");
  } else {
    store->note_fault();
  }
  return store->array.visibility == Visibility::direct;
}

/// A fault is not ours if its page is protected even in the declared layout, as by the program.
bool on_fault(Address address) {
  if (!before_host_access(address)) return false;
  const StorePtr store = store_at(address);
  // With userfaultfd no page of the store is protected by us, and the test could block.
  if (!store || userfaultfd()) return false;
  if (os::is_writable(address)) return true;
  const StoreLocks locks({store});
  return store->has_columns() || os::is_writable(address);
}

void before_native_call() {
  for_stores(&RecordArray::is_usm, [](ColumnStore& store) {
    store.use_declared_layout(nullptr, all_addresses, ColumnStore::Access::write, true);
    store.order.wait_for_conversion();
  });
}

/// A conversion must not miss what a library is still writing.
bool await_native_work() {
  return std::ranges::all_of(started_devices(),
                             [](Device* device) { return shared::await_native_work(*device); });
}

/// A child gets a copy of the host's memory, which must have the declared layout.
void before_fork() noexcept {
  ++forks;
  for_stores(&RecordArray::is_on_host,
             [](ColumnStore& store) { store.restore_layout(nullptr, "the process forks"); });
}

constexpr os::ForkHandlers on_fork{before_fork, [] { --forks; }, [] { is_child = true; }};

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(Error::Kind::unsupported, reason);
}

} // namespace

bool is_eager() { return settings().layout == LayoutPolicy::eager; }

bool is_forked_child() { return is_child; }

os::Userfaultfd* userfaultfd() {
  static os::Userfaultfd* const instance = open_userfaultfd(before_host_access);
  return instance;
}

bool process_allows_columns(const RecordArray& array) {
  os::at_fork(os::ForkPhase::columns, on_fork);
  const bool is_usm = array.is_usm();
  if (array.visibility == Visibility::libraries && !array.device->overlay_memory() &&
      !array.device->properties().has_private_context)
    refuse("other users of the device's driver could not be told");
  if (array.visibility == Visibility::mirrored && shared::unpooled_pages(array.bytes).empty())
    refuse("it has moved to pinned host memory");

  // A watch sets the reason that it finds before it counts as started.
  Watch state = Watch::unneeded;
  if (is_usm) watch.compare_exchange_strong(state, Watch::wanted);
  std::unique_lock lock(process().mutex);
  if (!process().all_disabled_reason.empty()) refuse(process().all_disabled_reason);
  if (is_usm && !process().usm_disabled_reason.empty()) refuse(process().usm_disabled_reason);
  if ((is_usm && state != Watch::started) || forks != 0 ||
      !process().waiting_kernels.are_done_outside(nullptr))
    return false;
  lock.unlock();
  if (const OverlayMemory* memory = array.device->overlay_memory();
      is_usm && memory && !shared::watches(memory->driver()))
    refuse("other users of the device's driver could not be told");
  return !is_usm || await_native_work();
}

void before_submission() {
  if (watch.load(std::memory_order_relaxed) != Watch::wanted) return;
  DriverIdentity driver;
  for (Device* device : started_devices())
    if (const OverlayMemory* memory = device->overlay_memory(); memory && driver.library.empty())
      driver = memory->driver();
  static constexpr shared::FaultListener listener{on_fault, on_fallback, before_native_call};
  if (const std::optional<std::string> reason = shared::set_fault_listener(listener, driver))
    disable_columns(*reason, true);
  watch = Watch::started;
}

void note_waiting_kernel(PooledStream& stream, Ticket ticket) {
  const std::lock_guard lock(process().mutex);
  process().waiting_kernels.add(stream, ticket);
}

bool free_all_columns(Device& device) {
  if (StoreLocks::is_on_this_thread()) return false;
  bool has_freed = false;
  for_stores([&](const RecordArray& array) { return array.device == &device; },
             [&](ColumnStore& store) {
               if (!store.holds_memory()) return;
               store.free_columns("the program needs the memory", false);
               has_freed = true;
             });
  return has_freed;
}

void disable(const std::string& reason) { disable_columns(reason, false); }

void prepare_for_exit() {
  if (is_forked_child()) return;
  for_stores(std::not_fn(&RecordArray::is_on_host), [](ColumnStore& store) {
    if (store.has_columns()) store.free_columns("the program ends", true);
  });
}

void remark(const std::string& text) { process().remarks.add(text); }

} // namespace cliffless::columns
