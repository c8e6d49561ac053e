#include "runtime/event.hpp"

#include "record/recorder.hpp"
#include "runtime/deadlock.hpp"
#include "runtime/mutex_lending.hpp"
#include "runtime/scheduler.hpp"
#include "support/thread_sanitizer.hpp"

#include <algorithm>
#include <chrono>

namespace cliffless {

std::uint64_t profiling_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Event::~Event() {
  const tsan::Unwatched unwatched;
  wait_list.clear();
  holds.clear();
}

bool Event::is_done() const noexcept {
  const State now = state();
  if (now == State::complete) tsan::note_completion_seen();
  try {
    return now == State::complete || (now == State::issued && lane_->stream().done(ticket_));
  } catch (...) {
    return false;
  }
}

void Event::wait() const {
  if (record::is_on()) record::note_wait();
  if (!is_under_way()) {
    scheduler().before_blocking();
    const MutexLender lender(this);
    if (!holds.empty()) outwait_own_accessors(*this);
    for (State now = state(); now < State::issued; now = state()) state_.wait(now);
  }
  if (state() == State::issued) lane_->stream().wait(ticket_);
  tsan::note_completion_seen();
}

void EventSet::add(EventPtr event) {
  if (const Lane* lane = event->lane(); lane && !events_.empty()) {
    EventPtr& last = events_.back();
    if (last->lane() == lane) {
      if (last->ticket() < event->ticket()) last = std::move(event);
      return;
    }
  }
  if (events_.size() >= limit_) {
    std::erase_if(events_, [](const EventPtr& member) { return member->is_done(); });
    limit_ = std::max(least_limit, 2 * events_.size());
  }
  events_.push_back(std::move(event));
}

void EventSet::clear() {
  events_.clear();
  limit_ = least_limit;
}

} // namespace cliffless
