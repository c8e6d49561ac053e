#include "runtime/host_mutexes.hpp"

#include "runtime/deadlock.hpp"
#include "runtime/mutex_lending.hpp"
#include "runtime/scheduler.hpp"

#include <set>

namespace cliffless {
namespace {

/// As std::lock, which never waits for one mutex while it holds another, since the program may take
/// them in any order.
std::vector<std::unique_lock<MutexBorrower>> lock_all(std::vector<MutexBorrower>& mutexes) {
  for (MutexBorrower* contended = &mutexes.front();;) {
    std::vector<std::unique_lock<MutexBorrower>> locks;
    locks.emplace_back(*contended);
    const auto busy = std::ranges::find_if(mutexes, [&](MutexBorrower& mutex) {
      return &mutex != contended && !locks.emplace_back(mutex, std::try_to_lock);
    });
    if (busy == mutexes.end()) return locks;
    contended = &*busy;
  }
}

EventPtr after_all(std::vector<EventPtr> events) {
  Command nothing{nullptr, HostTask{}, std::move(events), nullptr};
  return scheduler().submit(nothing);
}

} // namespace

/// Returns the event of having the mutexes. The scheduler knows every dependency between the events
/// made here, which is how a MutexBorrower learns who waits for it.
EventPtr HostMutexSection::lock_after(const EventPtr& ready, bool is_for_host_task) {
  const auto acquired = std::make_shared<Event>(Event::State::running);
  std::set<std::mutex*> distinct;
  std::vector<MutexBorrower> mutexes;
  for (const auto& [storage, use] : uses_)
    if (distinct.insert(storage->host_mutex).second)
      mutexes.emplace_back(*storage->host_mutex, acquired);

  auto hold = [mutexes, acquired, is_for_host_task, may_unlock = may_unlock_]() mutable {
    const auto locks = lock_all(mutexes);
    scheduler().complete_after(acquired, {});
    if (is_for_host_task)
      warn_if_slow(*may_unlock,
                   "a host task runs under the mutex of a use_mutex buffer, and cannot "
                   "end if it needs that mutex itself");
    may_unlock->wait();
  };
  Command holder{nullptr, HostTask{make_host_work(std::move(hold))}, {ready}, queue_.errors};
  unlocked_ = after_all({may_unlock_, scheduler().submit(holder)});
  return inside_.emplace_back(after_all({ready, acquired}));
}

void HostMutexSection::begin_before(Command& command) {
  Command turn{nullptr, HostTask{}, std::exchange(command.dependencies, {}), nullptr};
  for (const auto& [storage, use] : uses_)
    std::ranges::copy(storage->users_before(use), std::back_inserter(turn.dependencies));
  const EventPtr locked =
      lock_after(queue_.enqueue(turn), std::holds_alternative<HostTask>(command.operation));

  command.dependencies.push_back(locked);
  for (const auto& [storage, use] : uses_) storage->distrust_copies_of_origin(use, locked);
  for (const auto& [storage, use] : uses_)
    storage->prepare(use, &queue_.lane, command.dependencies);
}

void HostMutexSection::end_after(const EventPtr& command) {
  inside_.push_back(command);
  for (const auto& [storage, use] : uses_) storage->refresh_origin(use, &queue_.lane, inside_);
  Command end{nullptr, HostTask{}, {unlocked_}, nullptr};
  queue_.enqueue(end);
}

HostMutexSection::~HostMutexSection() {
  if (unlocked_)
    for (const auto& [storage, use] : uses_)
      storage->record(storage->read_of_origin(use), unlocked_);
  scheduler().complete_after(may_unlock_, std::move(inside_));
}

} // namespace cliffless
