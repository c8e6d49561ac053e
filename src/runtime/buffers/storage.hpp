// The data of a buffer: its replicas, which of them are current, and who is using them. "User
// memory" is the program's own, with which it constructed the buffer.
#pragma once

#include "memory/allocations.hpp"
#include "os/lock_order.hpp"
#include "runtime/scheduler/event.hpp"

#include <cliffless/buffer.hpp>

#include <list>

namespace cliffless {

/// Guards every Storage, so that a command takes its place in all of its buffers at once.
inline constinit os::Mutex<os::Rank::buffer_graph> buffer_graph_mutex;

/// Memory for a whole buffer.
struct Replica {
  std::byte* address = nullptr;
  Device* device = nullptr; ///< Null for the host's memory, which some devices share.
};

/// What one command, or the host, does with a part of a buffer.
struct BufferUse {
  std::span<const std::byte> bytes() const { return {replica->address + begin, end - begin}; }

  const Replica* replica = nullptr;
  std::size_t begin = 0, end = 0;
  bool writes = false;
  bool discards = false; ///< It needs none of the earlier contents.
};

/// The caller of any member but the constructor, the destructor and release_user_memory() holds
/// buffer_graph_mutex.
class Storage {
public:
  /// With `in_place`, the host's memory is never replaced by a faster replica.
  Storage(std::size_t bytes, std::size_t alignment, HostData host, bool in_place,
          std::mutex* host_mutex);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  /// No command may still use it.
  ~Storage();
  /// The program may free or reuse its memory from now on. No command may still use it.
  void release_user_memory();

  /// The replica for a device, or for the host if `device` is null. Allocates it if need be.
  const Replica& replica_for(Device* device, bool writes);
  /// The program's own memory, if there is any and it can be written.
  const Replica* writable_user_memory() const {
    return host_.writable && user_memory_.address ? &user_memory_ : nullptr;
  }
  /// Whether the final contents go to the program's own memory, which can then serve as a replica.
  void set_ends_in_user_memory(bool ends) { ends_in_user_memory_ = ends; }

  /// How much prepare() would copy.
  std::size_t stale_bytes(const BufferUse& use);
  /// Submits the copy that a use needs, if any, and adds what it must wait for to `dependencies`.
  /// `stream` is the command's own, or null.
  void prepare(const BufferUse& use, PooledStream* stream, EventList& dependencies);
  /// Notes a prepared use, which lasts until `event` is done.
  void record(const BufferUse& use, const EventPtr& event);

  // These three concern the bytes of a use, whichever replica it has.

  /// Notes that the program may change its memory until `event` is done. Where that memory is
  /// current, no other replica is any longer.
  void invalidate_copies_of_user_memory(const BufferUse& use, const EventPtr& event);
  /// Submits the copies that make the program's memory current, if the final contents go there,
  /// and adds what must be done for that to `dependencies`.
  void refresh_user_memory(const BufferUse& use, PooledStream* stream, EventList& dependencies);
  BufferUse read_of_user_memory(const BufferUse& use) const {
    return {&user_memory_, use.begin, use.end};
  }

  /// What a use must wait for, apart from copies.
  EventList users_before(const BufferUse& use);
  EventList users() { return users_before({nullptr, 0, bytes_, true}); }
  /// How many uses have written to it.
  std::uint64_t writes() const { return writes_; }
  const HostData& host_data() const { return host_; }

  /// The mutex under which the program shares its memory with the buffer, or null.
  std::mutex* const host_mutex;
  /// Of the last queue that used it.
  std::shared_ptr<ErrorSink> errors;
  /// It expires when the graph that has last recorded a use of it stops recording.
  std::weak_ptr<const void> recording;

private:
  /// A replica that holds a segment's contents once `ready`, which may be null, is done.
  struct Current {
    const Replica* replica;
    EventPtr ready;
  };

  /// A stretch of bytes with one history. Only sub-buffers make more than one.
  struct Segment {
    std::size_t begin, end;
    std::vector<Current> current;
    EventSet readers; ///< Since the last write.
  };

  bool has_host_replica() const;
  bool prefers_user_memory(Device* device, bool writes) const;
  const Replica& own_replica(Device* device);
  std::size_t split_at(std::size_t offset);
  std::span<Segment> segments_of(const BufferUse& use);
  const Current& make_current(Segment& segment, const Replica& replica, PooledStream* stream);

  const std::size_t bytes_, alignment_;
  const HostData host_;
  const bool in_place_;
  const Replica user_memory_;
  std::list<Replica> owned_;
  std::vector<Segment> segments_;
  bool ends_in_user_memory_ = true;
  std::unique_ptr<BorrowedRange> borrowed_; ///< The user memory, until it is released.
  std::uint64_t writes_ = 0;
  /// The CPU device then stays in user memory, or each access by the host would cost two copies.
  bool host_uses_results_ = host_mutex != nullptr;
};

} // namespace cliffless
