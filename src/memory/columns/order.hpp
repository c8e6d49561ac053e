#pragma once

#include "runtime/lane.hpp"

namespace cliffless::columns {

/// Commands that may still be running: the latest of each lane.
class Commands {
public:
  void add(Lane& lane, Ticket ticket);
  /// Adds all that is in any stream.
  void add_all_lanes();

  /// Whether all are done, but for those of `device`, which may be null.
  bool are_done_outside(const Device* device) const;
  void wait() const;
  /// Holds the lane's later commands back for these. The host waits for those of other devices.
  void precede(Lane& lane) const;

private:
  std::vector<std::pair<Lane*, Ticket>> latest_;
};

/// Puts the conversions of one allocation in one sequence with the commands that use it. The
/// program knows nothing of them, so its own dependencies do not cover them. Not thread-safe.
class Order {
public:
  /// To be called before a command enters a lane, and after.
  void before_command(Lane& lane);
  void after_command(Lane& lane, Ticket ticket) { users.add(lane, ticket); }

  void before_conversion(Lane& lane) const { users.precede(lane); }
  void after_conversion(Lane& lane, Ticket ticket);
  void wait_for_conversion() const { conversion_.wait(); }

  /// The conversions are among them.
  Commands users;

private:
  Commands conversion_;
  std::vector<const Lane*> followers_; ///< The lanes that have waited for the latest conversion.
};

} // namespace cliffless::columns
