#include "runtime/host_mutexes.hpp"

#include "runtime/deadlock.hpp"

#include <set>

namespace cliffless {
namespace {

/// As std::lock, which never waits for one mutex while it holds another, since the program may take
/// them in any order.
std::vector<std::unique_lock<std::mutex>> lock_all(const std::set<std::mutex*>& mutexes) {
  for (std::mutex* contended = *mutexes.begin();;) {
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.emplace_back(*contended);
    const auto busy = std::ranges::find_if(mutexes, [&](std::mutex* mutex) {
      return mutex != contended && !locks.emplace_back(*mutex, std::try_to_lock);
    });
    if (busy == mutexes.end()) return locks;
    contended = *busy;
  }
}

} // namespace

HostMutexSection::HostMutexSection(Queue& queue, std::vector<Storage*> storages,
                                   std::vector<EventPtr>& dependencies)
    : queue_(queue), storages_(std::move(storages)) {
  Command turn{nullptr, HostTask{}, std::exchange(dependencies, {}), nullptr};
  const EventPtr ready = queue.enqueue(turn);
  const auto locked = std::make_shared<Event>(Event::State::running);
  locked->holds = holds_behind({ready});

  std::set<std::mutex*> mutexes;
  for (const Storage* storage : storages_) mutexes.insert(storage->host_mutex);
  auto hold = make_host_work([mutexes, locked, may_unlock = may_unlock_] {
    const auto locks = lock_all(mutexes);
    scheduler().complete_after(locked, {});
    may_unlock->wait();
  });
  Command holder{nullptr, HostTask{std::move(hold)}, {ready}, queue.errors};
  unlocked_ = scheduler().submit(holder);

  dependencies.push_back(locked);
  for (Storage* storage : storages_) storage->distrust_copies_of_origin(locked);
}

void HostMutexSection::end_after(const EventPtr& command) {
  inside_.push_back(command);
  for (Storage* storage : storages_) storage->refresh_origin(&queue_.lane, inside_);
  Command end{nullptr, HostTask{}, {unlocked_}, nullptr};
  queue_.enqueue(end);
}

HostMutexSection::~HostMutexSection() {
  for (Storage* storage : storages_) storage->record(storage->whole_read(), unlocked_);
  scheduler().complete_after(may_unlock_, std::move(inside_));
}

} // namespace cliffless
