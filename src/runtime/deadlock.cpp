// A host accessor can be handed to another thread in ways that the runtime never sees. So a wait is
// hopeless only if all streams are empty and every other thread sleeps without a time limit, which
// Linux shows under /proc.
#include "runtime/deadlock.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <sys/syscall.h>
#include <unistd.h>

namespace cliffless {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Clock::duration shortest_nap = 20us, longest_nap = 20ms, time_between_looks = 100ms;
constexpr Clock::duration patience = 10s;

constexpr const char* cause = "this thread waits for a command that cannot start while one of its "
                              "own host accessors is alive";

struct DormantThreads {
  std::mutex mutex;
  std::map<pid_t, const Event*> awaited;
  std::uint64_t changes = 0;
};

DormantThreads& dormant_threads() {
  static auto* const instance = new DormantThreads;
  return *instance;
}

std::string name_of(const std::filesystem::path& thread) {
  std::string name;
  std::getline(std::ifstream(thread / "comm"), name);
  return name;
}

/// With the streams empty, the threads of our devices and of their drivers start nothing.
bool serves_a_device(const std::filesystem::path& thread) {
  const std::string name = name_of(thread);
  // The program's threads have the program's name, whatever that is.
  return (name.starts_with("cliffless-") || name.starts_with("cuda")) &&
         name != name_of("/proc/self");
}

bool sleeps_until_woken(const std::filesystem::path& thread) {
  long call = -1;
  std::uint64_t word = 0, operation = 0, value = 0, time_limit = 1;
  std::ifstream(thread / "syscall") >> call >> std::hex >> word >> operation >> value >> time_limit;
  return call == SYS_futex && time_limit == 0;
}

/// Changes whenever the thread has run.
std::string switches_of(const std::filesystem::path& thread) {
  std::string counts;
  std::ifstream status(thread / "status");
  for (std::string line; std::getline(status, line);)
    if (line.find("ctxt_switches") != std::string::npos) counts += line;
  return counts;
}

/// Nothing if some thread may be active. Otherwise the same text as last time if none has run.
std::optional<std::string> picture_of_standstill() {
  Lane::drain_all();
  DormantThreads& dormant = dormant_threads();
  std::unique_lock lock(dormant.mutex);
  std::string picture = std::to_string(dormant.changes);
  for (const auto& [thread, event] : dormant.awaited)
    if (event && event->is_under_way()) return std::nullopt;
  const auto known = dormant.awaited;
  lock.unlock();

  std::error_code error;
  for (std::filesystem::directory_iterator thread("/proc/self/task", error), end;
       !error && thread != end; thread.increment(error)) {
    const std::string id = thread->path().filename();
    if (known.contains(std::stoi(id)) || serves_a_device(*thread)) continue;
    if (!sleeps_until_woken(*thread)) return std::nullopt;
    picture += " " + id + switches_of(*thread);
  }
  return error ? std::nullopt : std::optional(picture);
}

void nap(Clock::duration waited) {
  std::this_thread::sleep_for(std::clamp(waited / 16, shortest_nap, longest_nap));
}

bool needs_own_accessor_gone(const Event& event) {
  return std::ranges::any_of(event.holds, [](const std::weak_ptr<Event>& weak) {
    const EventPtr hold = weak.lock();
    return hold && !hold->is_under_way() && hold->holder.load() == std::this_thread::get_id();
  });
}

} // namespace

Deadlock::Deadlock()
    : Error(Kind::invalid, std::string("deadlock: ") + cause +
                               ", and no other thread can destroy it; end the host_accessor's "
                               "scope before waiting") {}

std::vector<std::weak_ptr<Event>> holds_behind(const std::vector<EventPtr>& dependencies) {
  std::set<EventPtr> holds;
  const auto add = [&](const EventPtr& event) {
    if (event && event->holder.load() != std::thread::id() && !event->is_under_way())
      holds.insert(event);
  };
  for (const EventPtr& dependency : dependencies) {
    add(dependency);
    for (const std::weak_ptr<Event>& hold : dependency->holds) add(hold.lock());
  }
  return {holds.begin(), holds.end()};
}

void outwait_own_accessors(const Event& event) {
  if (!needs_own_accessor_gone(event)) return;
  const Dormant dormant(&event);
  const Clock::time_point start = Clock::now();
  Clock::time_point next_look = start + time_between_looks;
  std::optional<std::string> earlier;
  for (bool has_warned = false; !event.is_under_way() && needs_own_accessor_gone(event);) {
    const Clock::time_point now = Clock::now();
    if (now >= next_look) {
      const std::optional<std::string> picture = picture_of_standstill();
      if (picture && picture == earlier && needs_own_accessor_gone(event)) throw Deadlock();
      earlier = picture;
      next_look = Clock::now() + time_between_looks;
    }
    if (now - start > patience && !std::exchange(has_warned, true))
      std::fprintf(stderr,
                   "cliffless: %s; it has for 10 s, and goes on in case another thread "
                   "destroys the host_accessor\n",
                   cause);
    nap(now - start);
  }
}

void warn_if_slow(const Event& event, const char* doubt) {
  for (const Clock::time_point start = Clock::now(); !event.is_under_way();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > patience) {
      std::fprintf(stderr, "cliffless: %s; it has taken 10 s so far\n", doubt);
      return;
    }
    nap(waited);
  }
}

Dormant::Dormant(const Event* awaited) {
  DormantThreads& dormant = dormant_threads();
  const std::lock_guard lock(dormant.mutex);
  dormant.awaited[gettid()] = awaited;
  ++dormant.changes;
}

Dormant::~Dormant() {
  DormantThreads& dormant = dormant_threads();
  const std::lock_guard lock(dormant.mutex);
  dormant.awaited.erase(gettid());
  ++dormant.changes;
}

} // namespace cliffless
