#include "runtime/scheduler/stream_watches.hpp"

namespace cliffless {

std::optional<StreamWait> StreamWatches::add(StreamWait wait) {
  const std::lock_guard lock(mutex_);
  Watch& watch = watches_[wait.stream];
  if (watch.covers(wait.ticket)) {
    watch.unwatched.emplace(wait.ticket, std::move(wait.waiter));
    return std::nullopt;
  }
  watch.watched.insert(wait.ticket);
  return wait;
}

std::optional<StreamWait> StreamWatches::end(PooledStream& stream, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  Watch& watch = watches_[&stream];
  watch.watched.erase(watch.watched.find(ticket));
  if (watch.unwatched.empty() || watch.covers(watch.unwatched.begin()->first)) return std::nullopt;
  const auto next = watch.unwatched.extract(watch.unwatched.begin());
  watch.watched.insert(next.key());
  return StreamWait{&stream, next.key(), std::move(next.mapped())};
}

} // namespace cliffless
