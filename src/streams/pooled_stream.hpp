#pragma once

#include "os/lock_order.hpp"
#include "streams/footprint.hpp"

#include <atomic>

namespace cliffless {

/// A device's stream that lives as long as the process, so that events may point to it. A later
/// queue reuses it, which also makes queues cheap to create. Thread-safe.
class PooledStream {
public:
  /// A stream that nobody else gets until it is released.
  static PooledStream& acquire(Device& device);
  void release() { is_acquired_ = false; }

  enum class Purpose : std::uint8_t { transfers, conversions, objects };
  /// For copies of buffers, conversions of layouts or reads of objects that no queue asked for.
  static PooledStream& internal(Device& device, Purpose purpose);

  /// One of these that has a stream, or else the first.
  static Device& device_in_use(std::span<Device* const> devices);

  /// Calls `action` with each stream and its last ticket.
  static void for_each(const std::function<void(PooledStream&, Ticket)>& action);
  /// Whether every command in this device's streams is done.
  static bool are_idle(const Device& device);
  /// Waits for every command that is in any stream. That always ends.
  static void drain_all();

  Device& device() const { return device_; }
  Stream& device_stream() const { return *stream_; }
  /// Must be called with the last ticket of each command that goes into device_stream().
  void note_ticket(Ticket ticket);

  Ticket last_ticket() const { return last_; }
  bool is_known_to_be_idle() const { return known_done() >= last_ticket(); }
  /// Must be called for each command of the program's that is not known to be done.
  void note_footprint(const Footprint& footprint, Ticket ticket, std::uint64_t identity = 0);
  /// Instead of note_footprint(), unless it returns false. See PendingUses::repeat.
  bool note_repeat(std::uint64_t identity, Ticket ticket);
  /// As PendingUses::last_conflict, but Ticket{} for a command that is known to be done.
  Ticket last_conflict(std::span<const MemoryUse> uses) const;

  // As Stream's.
  Ticket known_done() const { return stream_->known_done(); }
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
  mutable os::LeafMutex mutex_;
  PendingUses uses_;
  std::atomic<bool> is_acquired_ = true;
  PooledStream* older_ = nullptr; ///< The pool is a list, which only ever grows at its head.
};

} // namespace cliffless
