#include "runtime/scheduler/usm_users.hpp"

#include "memory/footprints.hpp"
#include "runtime/errors.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless {
namespace {

/// The starts of the USM allocations that an operation uses, and zero if it may use any.
llvm::SmallVector<Address> allocations_used_by(Operation& operation) {
  if (std::holds_alternative<NativeCommand>(operation)) return {Address{0}};
  llvm::SmallVector<Address> starts;
  for (const MemoryUse& use : footprint_of(operation, Precision::allocations)) {
    if (use.bytes.empty()) continue;
    const std::optional<Allocation> owner = allocations().owner_of(use.bytes.data());
    if (owner && use.bytes.end <= address_of(owner->address) + owner->bytes) {
      if (owner->context != ContextId{}) starts.push_back(address_of(owner->address));
    } else if (std::holds_alternative<Launch>(operation)) {
      const std::optional<AllocationExtent> borrowed = allocations().find(use.bytes.data());
      if (!borrowed || use.bytes != borrowed->range()) starts.push_back(0);
    }
  }
  return starts;
}

} // namespace

void UsmUsers::Waiting::add(Entry entry) {
  while (!entries_.empty() && entries_.back().event->is_under_way()) entries_.pop_back();
  if (entries_.empty()) limit_ = least_limit;
  if (entries_.size() >= limit_) {
    std::erase_if(entries_, [](const Entry& old) { return old.event->is_under_way(); });
    limit_ = std::max(least_limit, 2 * entries_.size());
  }
  entries_.push_back(std::move(entry));
}

const std::deque<UsmUsers::Waiting::Entry>& UsmUsers::Waiting::entries() {
  while (!entries_.empty() && entries_.front().event->is_under_way()) entries_.pop_front();
  return entries_;
}

void UsmUsers::add(Operation& operation, const EventPtr& event) {
  const llvm::SmallVector<Address> used = allocations_used_by(operation);
  const auto* task = std::get_if<HostTask>(&operation);
  const std::lock_guard lock(state_.mutex);
  for (const Address start : used) state_.users[start].add({event});
  if (task && !task->captures.empty()) state_.tasks.add({event, ++state_.last_task});
}

// Known users

/// Waits until the imminent ones are in their streams.
EventList UsmUsers::blocked_users_of(Address allocation) {
  EventList users;
  std::unique_lock lock(state_.mutex);
  for (const Address start : {Address{0}, allocation})
    if (const auto found = state_.users.find(start); found != state_.users.end())
      for (const Waiting::Entry& user : found->second.entries()) users.push_back(user.event);
  state_.users.erase(allocation);
  lock.unlock();
  for (const EventPtr& user : users)
    if (user->is_imminent()) user->wait_until_under_way();
  llvm::erase_if(users, [](const EventPtr& user) { return user->is_under_way(); });
  return users;
}

void UsmUsers::after_users_of(const Allocation& allocation, std::function<void()> work) {
  const tsan::IgnoreAccesses ignored;
  const auto bytes = AddressRange::of(allocation.address, allocation.bytes);
  EventList users = blocked_users_of(bytes.begin);
  auto finish = [bytes, work = std::move(work)] {
    const MemoryUse use{bytes, /*writes=*/true};
    PooledStream::for_each([&](PooledStream& stream, Ticket) {
      run_and_report(nullptr, [&] { stream.wait(stream.last_conflict({&use, 1})); });
    });
    run_and_report(nullptr, work);
  };
  if (users.empty()) return finish();
  auto finish_later = [this, bytes, finish = std::move(finish)] {
    const tsan::IgnoreAccesses also_ignored;
    // A host task among the users may have launched kernels.
    blocked_users_of(bytes.begin);
    finish();
  };
  submit_(host_command(make_host_work(std::move(finish_later)), std::move(users)));
}

void UsmUsers::retire(const Allocation& allocation, Release release) {
  std::unique_lock lock(state_.mutex);
  const bool has_tasks = !state_.tasks.entries().empty();
  const TaskNumber last_task = state_.last_task;
  lock.unlock();
  if (!has_tasks) return after_users_of(allocation, std::move(release));
  after_users_of(allocation, [this, memory = Held{allocation, std::move(release), last_task}] {
    hold(memory);
  });
}

// Memory that host tasks may reach

/// Needs the mutex.
bool UsmUsers::is_reachable(const Held& memory) {
  const std::deque<Waiting::Entry>& tasks = state_.tasks.entries();
  return !tasks.empty() && tasks.front().number <= memory.last_task;
}

/// Needs the mutex.
std::vector<UsmUsers::Held>
UsmUsers::take_oldest_while(const std::function<bool(const Held&)>& condition) {
  std::vector<Held> taken;
  for (std::deque<Held>& held = state_.held; !held.empty() && condition(held.front());) {
    state_.held_bytes -= held.front().allocation.bytes;
    taken.push_back(std::move(held.front()));
    held.pop_front();
  }
  state_.holds_any = !state_.held.empty();
  return taken;
}

void UsmUsers::hold(Held memory) {
  const std::size_t room = memory.allocation.device->properties().memory_bytes / share_of_memory;
  if (memory.allocation.bytes > room) return memory.release();
  std::unique_lock lock(state_.mutex);
  state_.held_bytes += memory.allocation.bytes;
  const auto place = std::ranges::upper_bound(state_.held, memory.last_task, {}, &Held::last_task);
  state_.held.insert(place, std::move(memory));
  // This comes first, so that a task which is seen to be alive sees it when it ends.
  state_.holds_any = true;
  std::vector<Held> due = take_oldest_while([&](const Held& oldest) {
    const std::size_t count = state_.held.size(), bytes = state_.held_bytes;
    return count > most_held || (count > few_held && bytes > most_held_bytes) || bytes > room ||
           !is_reachable(oldest);
  });
  lock.unlock();
  release_all(std::move(due));
}

void UsmUsers::after_host_work() {
  if (!state_.holds_any) return;
  std::unique_lock lock(state_.mutex);
  std::vector<Held> due =
      take_oldest_while([&](const Held& oldest) { return !is_reachable(oldest); });
  lock.unlock();
  if (due.empty()) return;
  auto release = [this, due = std::move(due)]() mutable { release_all(std::move(due)); };
  submit_(host_command(make_host_work(std::move(release)), {}));
}

bool UsmUsers::release_held() {
  std::unique_lock lock(state_.mutex);
  std::vector<Held> all = take_oldest_while([](const Held&) { return true; });
  lock.unlock();
  if (all.empty()) return false;
  release_all(std::move(all));
  return true;
}

/// The host tasks may have launched kernels on it.
void UsmUsers::release_all(std::vector<Held> memory) {
  const tsan::IgnoreAccesses ignored;
  for (Held& each : std::exchange(memory, {}))
    after_users_of(each.allocation, std::move(each.release));
}

} // namespace cliffless
