#pragma once

#include "devices/device.hpp"

#include <atomic>

namespace cliffless {

/// A device's stream that lives as long as the process, so that events may point to it. A later
/// queue reuses it, which also makes queues cheap to create. Thread-safe.
class PooledStream {
public:
  /// A stream that nobody else gets until it is released.
  static PooledStream& acquire(Device& device);
  void release() { is_acquired_ = false; }

  enum class Purpose : std::uint8_t { transfers, conversions };
  /// For copies of buffers, or conversions of layouts, that no queue of this device asked for.
  static PooledStream& internal(Device& device, Purpose purpose);

  /// Calls `action` with each stream and its last ticket.
  static void for_each(const std::function<void(PooledStream&, Ticket)>& action);
  /// Waits for every command that is in any stream. That always ends.
  static void drain_all();

  Device& device() const { return device_; }
  Stream& device_stream() const { return *stream_; }
  /// Must be called with the last ticket of each command that goes into device_stream().
  void note_ticket(Ticket ticket);

  // As Stream's.
  bool done(Ticket ticket) const { return stream_->done(ticket); }
  void wait(Ticket ticket) const { stream_->wait(ticket); }
  void wait_for(const PooledStream& other, Ticket ticket) {
    stream_->wait_for(*other.stream_, ticket);
  }

private:
  explicit PooledStream(Device& device) : device_(device), stream_(device.create_stream()) {}

  Device& device_;
  std::unique_ptr<Stream> stream_;
  std::atomic<Ticket> last_{};
  std::atomic<bool> is_acquired_ = true;
  PooledStream* older_ = nullptr; ///< The pool is a list, which only ever grows at its head.
};

} // namespace cliffless
