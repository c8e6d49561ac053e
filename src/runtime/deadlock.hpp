// Tells a wait that can never end from one that is only long.
#pragma once

#include "runtime/event.hpp"
#include "support/error.hpp"

namespace cliffless {

class Deadlock : public Error {
public:
  Deadlock();
};

/// What Event::holds is for a command with these dependencies.
std::vector<std::weak_ptr<Event>> holds_behind(const std::vector<EventPtr>& dependencies);

/// Returns once the event is under way, or no longer needs a host accessor of this thread's to go.
/// Another thread may still destroy that accessor, so this throws Deadlock only when no thread will
/// ever run again.
void outwait_own_accessors(const Event& event);

/// Returns once the event is under way, or has taken so long that `doubt` has been printed.
void warn_if_slow(const Event& event, const char* doubt);

/// While it lives, this thread waits for something that only another thread can bring about, even
/// though it wakes now and then. That is `awaited`, unless it is null.
class Dormant {
public:
  explicit Dormant(const Event* awaited = nullptr);
  Dormant(const Dormant&) = delete;
  ~Dormant();
};

} // namespace cliffless
