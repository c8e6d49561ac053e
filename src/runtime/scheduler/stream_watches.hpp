// The deferred commands that wait on the host for commands in streams. A stream's tickets pass in
// order, so a wait needs a thread only while it is the earliest of its stream.
#pragma once

#include "runtime/scheduler/command.hpp"

#include <map>
#include <set>

namespace cliffless {

struct StreamWait {
  PooledStream* stream;
  Ticket ticket;
  DeferredPtr waiter;
};

/// Thread-safe. The caller carries out each wait that it is given, and then calls end().
class StreamWatches {
public:
  /// Returns the wait if it needs a thread now.
  std::optional<StreamWait> add(StreamWait wait);
  /// Returns the stream's next wait, if that needs a thread now.
  std::optional<StreamWait> end(PooledStream& stream, Ticket ticket);

private:
  struct Watch {
    bool covers(Ticket ticket) const { return !watched.empty() && *watched.begin() <= ticket; }

    std::multimap<Ticket, DeferredPtr> unwatched;
    std::multiset<Ticket> watched; ///< A thread waits for each. They cover all of the above.
  };

  os::Mutex<os::Rank::scheduler> mutex_;
  std::map<const PooledStream*, Watch> watches_;
};

} // namespace cliffless
