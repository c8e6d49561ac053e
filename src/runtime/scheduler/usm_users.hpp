// Puts off the release of USM until nothing can use it.
//
// A command's footprint says which allocations it uses. But a host task can reach memory in ways
// that its captures do not show, such as a reference or a std::function. So freed memory is also
// held, intact, until the program's host tasks that came before the free have ended. A task may
// live as long as the program does, so the oldest memory goes once too much is held.
#pragma once

#include "memory/allocations.hpp"
#include "runtime/scheduler/command.hpp"

#include <deque>
#include <unordered_map>

namespace cliffless {

/// Thread-safe.
class UsmUsers {
public:
  using Release = std::function<void()>;

  /// Held memory is at most an eighth of its device's. Within that, it is the latest `few_held`
  /// allocations of any size, or up to `most_held` within `most_held_bytes`.
  static constexpr std::size_t few_held = 8, most_held = 4096, most_held_bytes = 128 * mebibyte;
  static constexpr std::size_t share_of_memory = 8;

  explicit UsmUsers(std::function<void(Command&&)> submit) : submit_(std::move(submit)) {}

  /// Must be called for each deferred command, before it can start.
  void add(Operation& operation, const EventPtr& event);
  /// Must follow the completion of each host task. It waits for nothing.
  void after_host_work();

  /// Runs `release` once the commands submitted so far can no longer use the allocation. Unless
  /// some of its users wait for the host, this waits for them.
  void retire(const Allocation& allocation, Release release);
  /// For when memory has run out. Returns whether any was held.
  bool release_held();

  /// For a forked child.
  void forget_all() { std::construct_at(&state_); }

private:
  /// The program's host tasks are numbered from 1, in the order of their submission.
  using TaskNumber = std::uint64_t;

  /// Commands in the order of their submission. Those that are under way drop out as others come,
  /// so the threads that start commands need not touch the list.
  class Waiting {
  public:
    struct Entry {
      EventPtr event;
      TaskNumber number = 0;
    };

    void add(Entry entry);
    /// The first of these is not under way.
    const std::deque<Entry>& entries();

  private:
    static constexpr std::size_t least_limit = 64;

    std::deque<Entry> entries_;
    std::size_t limit_ = least_limit;
  };

  struct Held {
    Allocation allocation;
    Release release;
    TaskNumber last_task; ///< The latest that may use it.
  };

  struct State {
    os::Mutex<os::Rank::scheduler> mutex;
    /// The deferred commands that use each allocation, by its start. Under zero, those that may use
    /// any.
    std::unordered_map<Address, Waiting> users;
    Waiting tasks;
    TaskNumber last_task = 0;
    std::deque<Held> held; ///< The oldest first.
    std::size_t held_bytes = 0;
    std::atomic<bool> holds_any = false;
  };

  EventList blocked_users_of(Address allocation);
  void after_users_of(const Allocation& allocation, std::function<void()> work);
  void hold(Held memory);
  bool is_reachable(const Held& memory);
  std::vector<Held> take_oldest_while(const std::function<bool(const Held&)>& condition);
  void release_all(std::vector<Held> memory);

  const std::function<void(Command&&)> submit_;
  State state_;
};

} // namespace cliffless
