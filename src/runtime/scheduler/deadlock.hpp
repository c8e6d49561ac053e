// Warnings of waits that may never end. They are no errors, since another thread may yet end such a
// wait: a host accessor can be handed to it in ways that the runtime never sees.
#pragma once

#include "runtime/scheduler/event.hpp"

namespace cliffless {

/// What Event::host_accesses is for a command with these dependencies.
std::vector<std::weak_ptr<Event>> host_accesses_behind(const EventList& dependencies);

/// Whether the event cannot start while a host accessor that this thread made is alive.
bool is_blocked_by_own_accessor(const Event& event);

/// Returns once `is_blocked` is false, or has been true for `limit` and the warning is printed.
void warn_if_blocked(const std::function<bool()>& is_blocked, const char* warning,
                     std::chrono::seconds limit = std::chrono::seconds(10));

} // namespace cliffless
