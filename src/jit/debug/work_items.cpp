// Each work-item of a group has a stack of its own, and runs until it has to wait for others. So
// its code needs no change, and its variables stay where the debugger expects them.
#include "jit/debug/work_items.hpp"

#include "devices/common.hpp"
#include "os/fiber.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/mappings.hpp"

#include <cassert>
#include <cstdio>
#include <deque>
#include <utility>

namespace cliffless::debug {
namespace {

using Axes = std::array<std::uint64_t, 3>;

constexpr std::uint32_t widest_sub_group = 32;
constexpr std::size_t stack_bytes = 8 * mebibyte, scratch_bytes = 64 * mebibyte;
constexpr std::size_t guard_bytes = 64 * kibibyte;

/// It costs only addresses until it is used, and stays for the life of the process.
AddressRange reserve_guarded(std::size_t bytes) {
  const AddressRange pages = os::reserve_stack(bytes, guard_bytes);
  if (pages.empty() || !os::grow_stack(pages, bytes)) {
    std::perror("cliffless: CLIFFLESS_DEBUG=1 cannot give a work-item its stack");
    std::abort();
  }
  return pages;
}

template <typename Visit> void for_each_id(const Axes& range, Visit visit) {
  for (std::uint64_t z = 0; z < range[2]; ++z)
    for (std::uint64_t y = 0; y < range[1]; ++y)
      for (std::uint64_t x = 0; x < range[0]; ++x) visit(Axes{x, y, z});
}

struct WorkItem {
  enum class State : std::uint8_t { ready, in_exchange, at_barrier, done };

  Axes global_id{}, local_id{};
  std::uint32_t lane = 0, offered = 0;
  State state = State::ready;
  AddressRange stack;
  os::Fiber fiber;
};

/// The launch that is running.
class Machine {
public:
  os::Mutex<os::Rank::debugger> mutex;
  const Runner* runner = nullptr;
  const void* closure = nullptr;
  const LaunchArguments* arguments = nullptr;
  void *local_memory = nullptr, *state = nullptr;
  void* const scratch = reserve_guarded(scratch_bytes).data();
  Axes group_id{};
  WorkItem* current = nullptr;

  std::uint32_t sub_group_size() const {
    return runner->required_sub_group_size ? runner->required_sub_group_size : widest_sub_group;
  }

  void run_range() {
    WorkItem only;
    current = &only;
    for_each_id(arguments->global, [&](const Axes& id) {
      only.global_id = id;
      run_item();
    });
    current = nullptr;
  }

  void run_groups() {
    Axes groups{};
    for (unsigned axis = 0; axis < 3; ++axis)
      groups[axis] = arguments->global[axis] / arguments->local[axis];
    for_each_id(groups, [&](const Axes& id) {
      group_id = id;
      const std::size_t size = start_items();
      for (bool is_at_barrier = true; std::exchange(is_at_barrier, false);)
        for (std::size_t first = 0; first < size; first += sub_group_size())
          is_at_barrier |= run_sub_group(first, std::min(size, first + sub_group_size()));
    });
  }

  /// Lets the others run. A work-item of a plain range has none.
  void wait(WorkItem::State reason) {
    if (current->stack.empty()) return;
    current->state = reason;
    current->fiber.switch_to(scheduler_);
  }

  /// What each lane of the sub-group has offered.
  const std::array<std::uint32_t, widest_sub_group>& exchange(std::uint32_t value) {
    current->offered = value;
    wait(WorkItem::State::in_exchange);
    return offers_;
  }

private:
  /// A work-item may change its own copy of a mutable member.
  void run_item() const {
    void* copy = __builtin_alloca_with_align(runner->closure_size, 8 * min_alignment);
    std::memcpy(copy, closure, runner->closure_size);
    runner->item(copy, state);
  }

  std::size_t start_items();

  /// Runs its work-items to their next barrier, and returns whether any is there.
  bool run_sub_group(std::size_t first, std::size_t end) {
    using State = WorkItem::State;
    bool is_at_barrier = false;
    for (State passed = State::at_barrier;; passed = State::in_exchange) {
      std::array<std::uint32_t, widest_sub_group> offers{};
      bool is_in_exchange = false;
      for (std::size_t index = first; index < end; ++index) {
        current = &items_[index];
        if (current->state != passed && current->state != State::ready) continue;
        scheduler_.switch_to(current->fiber);
        if (current->state == State::in_exchange) offers[current->lane] = current->offered;
        is_in_exchange |= current->state == State::in_exchange;
        is_at_barrier |= current->state == State::at_barrier;
      }
      if (!is_in_exchange) return is_at_barrier;
      offers_ = offers;
    }
  }

  std::deque<WorkItem> items_;
  std::array<std::uint32_t, widest_sub_group> offers_{};
  os::Fiber scheduler_;
};

Machine& machine() { return os::immortal<Machine>(); }

/// Returns how many there are.
std::size_t Machine::start_items() {
  std::size_t count = 0;
  for_each_id(arguments->local, [&](const Axes& id) {
    if (count == items_.size()) items_.emplace_back().stack = reserve_guarded(stack_bytes);
    WorkItem& item = items_[count];
    item.local_id = id;
    for (unsigned axis = 0; axis < 3; ++axis)
      item.global_id[axis] = group_id[axis] * arguments->local[axis] + id[axis];
    item.lane = count++ % sub_group_size();
    item.state = WorkItem::State::ready;
    const auto body = [] {
      machine().run_item();
      machine().current->state = WorkItem::State::done;
    };
    item.fiber.start(item.stack, body, scheduler_);
  });
  return count;
}

std::uint64_t ballot(bool vote) {
  std::uint64_t bits = 0;
  for (unsigned lane = 0; const std::uint32_t offer : machine().exchange(vote))
    bits |= (offer & 1) << lane++;
  return bits;
}

std::uint32_t shuffle(std::uint32_t value, std::uint32_t lane) {
  return machine().exchange(value)[lane % machine().sub_group_size()];
}

} // namespace

void Runner::operator()(const void* closure, const LaunchArguments* arguments, std::uint64_t first,
                        std::uint64_t, void* local_memory, void* state) const {
  if (first != 0) return;
  Machine& running = machine();
  const std::lock_guard lock(running.mutex);
  running.runner = this;
  running.closure = closure;
  running.arguments = arguments;
  running.local_memory = local_memory;
  running.state = state;
  if (arguments->local[0] == 0)
    running.run_range();
  else
    running.run_groups();
}

cpu::Symbols intrinsics() {
  cpu::Symbols symbols;
  const auto define = [&](const std::string& name, auto function) {
    symbols["__cliffless_" + name] = reinterpret_cast<void*>(+function);
  };
  define("global_id", [](int axis) { return machine().current->global_id[axis]; });
  define("global_range", [](int axis) { return machine().arguments->global[axis]; });
  define("local_id", [](int axis) { return machine().current->local_id[axis]; });
  define("local_range", [](int axis) { return machine().arguments->local[axis]; });
  define("group_id", [](int axis) { return machine().group_id[axis]; });
  define("group_barrier", [] { machine().wait(WorkItem::State::at_barrier); });
  define("local_memory", [] { return machine().local_memory; });
  define("group_scratch", [](std::size_t) { return machine().scratch; });
  define("sub_group_size", [] { return machine().sub_group_size(); });
  define("sub_group_lane", [] { return machine().current->lane; });
  define("sub_group_barrier", [] { machine().exchange(0); });
  define("sub_group_shuffle", shuffle);
  define("sub_group_ballot", ballot);
  define("scoped", [](void* address, int) { return address; });
  define("may_be_in_space", [](void*, int) { return true; });
  define("hierarchical", [] {});
  define("spreads_groups", [] { return false; });
  define("thread_id", [](int) { return std::size_t{0}; });
  define("enter_work_items", [] {});
  define("leave_work_items", [] {});
  define("private_memory", [](void*, std::size_t, std::size_t) {});
  define("spans_in_place", [] { return false; });
  define("span", [](void*, std::size_t, std::size_t, std::uint64_t, std::size_t, std::size_t) {});
  define("constant", [](void* default_value) { return default_value; });
  // A kernel that asks runs as a derived image, but its unit must still link.
  define("architecture", [] { return std::uint32_t{0}; });
  define("fence", [](int, int) { __sync_synchronize(); });
  define("printf", std::printf);
  define("assert_fail", __assert_fail);
  return symbols;
}

} // namespace cliffless::debug
