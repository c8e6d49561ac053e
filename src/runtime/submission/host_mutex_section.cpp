#include "runtime/submission/host_mutex_section.hpp"

#include "runtime/scheduler/deadlock.hpp"
#include "runtime/scheduler/mutex_delegation.hpp"

namespace cliffless {
namespace {

/// As std::lock, which never waits for one mutex while it holds another, since the program may take
/// them in any order.
std::vector<std::unique_lock<DelegableMutex>> lock_all(std::vector<DelegableMutex>& mutexes) {
  for (DelegableMutex* contended = &mutexes.front();;) {
    std::vector<std::unique_lock<DelegableMutex>> locks;
    locks.emplace_back(*contended);
    const auto busy = std::ranges::find_if(mutexes, [&](DelegableMutex& mutex) {
      return &mutex != contended && !locks.emplace_back(mutex, std::try_to_lock);
    });
    if (busy == mutexes.end()) return locks;
    contended = &*busy;
  }
}

EventPtr after_all(EventList events) {
  return scheduler().submit(host_command(nullptr, std::move(events)));
}

} // namespace

/// Returns the event of having the mutexes. The scheduler knows every dependency between the events
/// made here, which is how a DelegableMutex learns who waits for it.
EventPtr HostMutexSection::lock_after(const EventPtr& ready, bool is_for_host_task) {
  const auto acquired = std::make_shared<Event>(Event::State::running);
  std::set<std::mutex*> distinct;
  std::vector<DelegableMutex> mutexes;
  for (const auto& [storage, use] : uses_)
    if (distinct.insert(storage->host_mutex).second)
      mutexes.emplace_back(*storage->host_mutex, acquired);

  auto hold = [mutexes, acquired, is_for_host_task, may_unlock = may_unlock_]() mutable {
    const auto locks = lock_all(mutexes);
    scheduler().complete_after(acquired, {});
    if (is_for_host_task)
      warn_if_blocked([&] { return !may_unlock->is_under_way(); },
                      "a host task runs under the mutex of a use_mutex buffer, and cannot end if "
                      "it needs that mutex itself; it has taken 10 s so far");
    may_unlock->wait();
  };
  Command holder = host_command(make_host_work(std::move(hold)), {ready});
  unlocked_ = after_all({may_unlock_, scheduler().submit(std::move(holder), queue_.errors)});
  return inside_.emplace_back(after_all({ready, acquired}));
}

void HostMutexSection::begin_before(Command& command) {
  Command ready = host_command(nullptr, std::exchange(command.dependencies, {}));
  for (const auto& [storage, use] : uses_)
    std::ranges::copy(storage->users_before(use), std::back_inserter(ready.dependencies));
  const EventPtr locked = lock_after(queue_.enqueue(std::move(ready)),
                                     std::holds_alternative<HostTask>(command.operation));

  command.dependencies.push_back(locked);
  for (const auto& [storage, use] : uses_) storage->invalidate_copies_of_user_memory(use, locked);
  for (const auto& [storage, use] : uses_)
    storage->prepare(use, &queue_.stream, command.dependencies);
}

void HostMutexSection::end_after(const EventPtr& command) {
  inside_.push_back(command);
  for (const auto& [storage, use] : uses_)
    storage->refresh_user_memory(use, &queue_.stream, inside_);
  queue_.enqueue(host_command(nullptr, {unlocked_}));
}

HostMutexSection::~HostMutexSection() {
  if (unlocked_)
    for (const auto& [storage, use] : uses_)
      storage->record(storage->read_of_user_memory(use), unlocked_);
  scheduler().complete_after(may_unlock_, std::move(inside_));
}

} // namespace cliffless
