#include "runtime/scheduler/event.hpp"

#include "record/recorder.hpp"
#include "runtime/scheduler/deadlock.hpp"
#include "runtime/scheduler/mutex_delegation.hpp"
#include "runtime/scheduler/scheduler.hpp"
#include "support/thread_sanitizer.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <deque>
#include <set>

namespace cliffless {

Event::~Event() {
  const tsan::IgnoreAccesses ignored;
  wait_list.clear();
  host_accesses.clear();
}

bool Event::is_done() const noexcept {
  const State now = state();
  if (now == State::complete) tsan::note_completion_seen();
  try {
    return now == State::complete || (now == State::issued && stream_->done(ticket_));
  } catch (...) {
    return false;
  }
}

void Event::wait_until_under_way() const {
  release();
  for (State now = state(); now < State::issued; now = state()) state_.wait(now);
}

void Event::wait() const {
  if (record::is_on()) record::note_wait();
  if (holder) holder->note_wait();
  if (is_imminent()) wait_until_under_way();
  if (!is_under_way()) {
    scheduler().before_blocking();
    const MutexDelegation delegation(this);
    if (!host_accesses.empty())
      warn_if_blocked([this] { return is_blocked_by_own_accessor(*this); },
                      "this thread waits for a command that cannot start while one of its own host "
                      "accessors is alive; it has for 10 s, and goes on in case another thread "
                      "destroys the host_accessor");
    wait_until_under_way();
  }
  if (state() == State::issued) stream_->wait(ticket_);
  tsan::note_completion_seen();
}

bool Event::depends_on(const Event& other) const {
  if (is_under_way()) return false;
  if (this == &other) return true;
  std::set<EventPtr> seen;
  for (std::deque unvisited{&other}; !unvisited.empty(); unvisited.pop_front()) {
    const std::lock_guard lock(unvisited.front()->mutex_);
    for (const DeferredPtr& dependent : unvisited.front()->dependents_) {
      if (dependent->event.get() == this) return true;
      if (seen.insert(dependent->event).second) unvisited.push_back(dependent->event.get());
    }
  }
  return false;
}

bool Event::add_dependent(const DeferredPtr& dependent) {
  if (is_under_way()) return false;
  const std::lock_guard lock(mutex_);
  if (is_under_way()) return false;
  dependents_.push_back(dependent);
  return true;
}

Event::Dependents Event::get_under_way(State state) {
  if (state == State::complete) tsan::note_completion();
  std::unique_lock lock(mutex_);
  state_ = state;
  Dependents dependents = std::move(dependents_);
  lock.unlock();
  state_.notify_all();
  return dependents;
}

void EventSet::add(EventPtr event) {
  if (const PooledStream* stream = event->stream(); stream && !events_.empty()) {
    EventPtr& last = events_.back();
    if (last->stream() == stream) {
      if (last->ticket() < event->ticket()) last = std::move(event);
      return;
    }
  }
  if (events_.size() >= limit_) drop_redundant();
  events_.push_back(std::move(event));
}

/// To ask a driver is slow, so that comes last.
void EventSet::drop_redundant() {
  llvm::SmallDenseMap<const PooledStream*, Ticket> latest;
  for (const EventPtr& member : events_)
    if (const PooledStream* stream = member->stream())
      latest[stream] = std::max(latest[stream], member->ticket());
  llvm::erase_if(events_, [&](const EventPtr& member) {
    const PooledStream* stream = member->stream();
    return stream && member->ticket() < latest.lookup(stream);
  });
  if (2 * events_.size() > limit_)
    llvm::erase_if(events_, [](const EventPtr& member) { return member->is_done(); });
  limit_ = std::max(least_limit, 2 * events_.size());
}

void EventSet::clear() {
  events_.clear();
  limit_ = least_limit;
}

} // namespace cliffless
