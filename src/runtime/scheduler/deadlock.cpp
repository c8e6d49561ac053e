#include "runtime/scheduler/deadlock.hpp"

#include <cstdio>
#include <set>

namespace cliffless {

std::vector<std::weak_ptr<Event>> host_accesses_behind(const EventList& dependencies) {
  std::set<EventPtr> accesses;
  const auto add = [&](const EventPtr& event) {
    if (event && event->accessing_thread.load() != std::thread::id() && !event->is_under_way())
      accesses.insert(event);
  };
  for (const EventPtr& dependency : dependencies) {
    add(dependency);
    for (const std::weak_ptr<Event>& access : dependency->host_accesses) add(access.lock());
  }
  return {accesses.begin(), accesses.end()};
}

bool is_blocked_by_own_accessor(const Event& event) {
  return std::ranges::any_of(event.host_accesses, [](const std::weak_ptr<Event>& weak) {
    const EventPtr access = weak.lock();
    return access && !access->is_under_way() &&
           access->accessing_thread.load() == std::this_thread::get_id();
  });
}

void warn_if_blocked(const std::function<bool()>& is_blocked, const char* warning,
                     std::chrono::seconds limit) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now(); is_blocked();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited >= limit) {
      std::fprintf(stderr, "cliffless: %s\n", warning);
      return;
    }
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 16, 20us, 20ms));
  }
}

} // namespace cliffless
