#pragma once

#include "streams/pooled_stream.hpp"

#include <map>

namespace cliffless::columns {

/// Commands that may still be running: the latest of each stream.
class PendingCommands {
public:
  void add(PooledStream& stream, Ticket ticket);
  /// Adds all that is in any stream.
  void add_all_streams();

  /// Whether all are done, but for those of `device`, which may be null.
  bool are_done_outside(const Device* device) const;
  void wait() const;
  /// Holds the stream's later commands back for these. The host waits for those of other devices.
  void order_before(PooledStream& stream) const;

private:
  std::map<PooledStream*, Ticket> latest_;
};

/// Puts the conversions of one allocation in one sequence with the commands that use it. The
/// program knows nothing of them, so its own dependencies do not cover them. Not thread-safe.
class ConversionOrder {
public:
  /// To be called before a command enters a stream, and after.
  void before_command(PooledStream& stream);
  void after_command(PooledStream& stream, Ticket ticket) { users.add(stream, ticket); }

  void before_conversion(PooledStream& stream) const { users.order_before(stream); }
  void after_conversion(PooledStream& stream, Ticket ticket);
  void wait_for_conversion() const { conversion_.wait(); }

  /// The conversions are among them.
  PendingCommands users;

private:
  PendingCommands conversion_;
  std::vector<const PooledStream*> synchronized_; ///< They have waited for the latest conversion.
};

} // namespace cliffless::columns
