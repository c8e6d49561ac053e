#pragma once

#include "devices/device.hpp"

#include <atomic>

namespace cliffless {

/// A stream that lives as long as the process, so that events may point to it. Queues take turns
/// with it, which also makes them cheap to create.
class Lane {
public:
  /// A lane that no other queue has, until it is given back.
  static Lane& take(Device& device);
  void give_back();
  /// The lane for copies of buffers that no queue of this device asked for.
  static Lane& for_transfers(Device& device);

  /// Calls `visit` with each lane and the last ticket that it has been told of.
  static void for_each(const std::function<void(Lane&, Ticket)>& visit);
  /// Waits for every command that is in any stream. That always ends.
  static void drain_all();

  Device& device() const { return device_; }
  Stream& stream() const { return *stream_; }
  /// Must be told of each command's last ticket.
  void note(Ticket ticket);

private:
  explicit Lane(Device& device) : device_(device), stream_(device.create_stream()) {}

  Device& device_;
  std::unique_ptr<Stream> stream_;
  std::atomic<Ticket> last_{};
  std::atomic<bool> taken_ = true;
  Lane* older_ = nullptr; ///< All lanes form a list, which only ever grows at its head.
};

} // namespace cliffless
