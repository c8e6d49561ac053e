// The state of the process that decides whether columns are safe. Everything is thread-safe.
#pragma once

#include "memory/columns/keeper.hpp"

namespace cliffless::columns {

/// CLIFFLESS_LAYOUT=eager.
bool is_eager();
/// A child has neither the threads nor the devices for conversions.
bool is_forked_child();

/// False if the time is not right. Throws the reason if it never will be.
bool process_allows_columns(const Site& site);
bool notices_every_access();

/// Notes a kernel that may be waiting for the host, which then must not wait for it.
void note_waiting_kernel(Lane& lane, Ticket ticket);

/// Counts a command from its first look for keepers until it is in its stream.
class OnItsWay {
public:
  OnItsWay() { ++count; }
  OnItsWay(const OnItsWay&) = delete;
  ~OnItsWay() { count.fetch_sub(1, std::memory_order_release); }

  /// For a thread that has one.
  static bool is_alone() { return count == 1; }

private:
  static inline constinit std::atomic<unsigned> count = 0;
};

/// For the conversions that no command of the device asks for.
Lane& own_lane(Device& device);

/// For the dump and for `cliffless explain`. A text is kept once.
void remark(const std::string& text);

} // namespace cliffless::columns
