// The data of a buffer: its replicas, which of them are current, and who is using them.
#pragma once

#include "memory/columns/layout.hpp"
#include "runtime/event.hpp"

#include <cliffless/buffer.hpp>

#include <list>
#include <mutex>

namespace cliffless {

/// Guards every Storage, so that a command takes its place in all of its buffers at once.
std::mutex& buffer_graph_mutex();

/// Memory for a whole buffer.
struct Replica {
  std::byte* address = nullptr;
  Device* device = nullptr; ///< Null for the host's memory, which some devices share.
};

/// What one command, or the host, does with a part of a buffer.
struct Use {
  std::span<const std::byte> bytes() const { return {replica->address + begin, end - begin}; }

  const Replica* replica = nullptr;
  std::size_t begin = 0, end = 0;
  bool writes = false;
  bool discards = false; ///< It needs none of the earlier contents.
};

/// The caller of any member but the constructor, the destructor and return_origin() holds
/// buffer_graph_mutex().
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
  void return_origin();

  /// The replica for a device, or for the host if `device` is null. Allocates it if need be.
  const Replica& replica_for(Device* device, bool writes);
  /// The program's own memory, if there is any and it can be written.
  const Replica* writable_origin() const {
    return host_.writable && origin_.address ? &origin_ : nullptr;
  }
  /// Whether the final contents go to the program's own memory, which can then serve as a replica.
  void set_ends_in_origin(bool ends_in_origin) { ends_in_origin_ = ends_in_origin; }

  /// Submits the copy that a use needs, if any, and adds what it must wait for to `dependencies`.
  /// `lane` is the command's own, or null.
  void prepare(const Use& use, Lane* lane, std::vector<EventPtr>& dependencies);
  /// Notes a prepared use, which lasts until `event` is done.
  void record(const Use& use, const EventPtr& event);

  // These three concern the bytes of a use, whichever replica it has.

  /// Notes that the program may change its memory until `event` is done. Where that memory is
  /// current, no other replica is any longer.
  void distrust_copies_of_origin(const Use& use, const EventPtr& event);
  /// Submits the copies that make the program's memory current, if the final contents go there,
  /// and adds what must be done for that to `dependencies`.
  void refresh_origin(const Use& use, Lane* lane, std::vector<EventPtr>& dependencies);
  Use read_of_origin(const Use& use) const { return {&origin_, use.begin, use.end}; }

  /// What a use must wait for, apart from copies.
  std::vector<EventPtr> users_before(const Use& use);
  std::vector<EventPtr> users() { return users_before({nullptr, 0, bytes_, true}); }
  /// How many uses have written to it.
  std::uint64_t writes() const { return writes_; }
  const HostData& host_data() const { return host_; }

  /// The mutex under which the program shares its memory with the buffer, or null.
  std::mutex* const host_mutex;
  /// Of the last queue that used it.
  std::shared_ptr<ErrorSink> errors;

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
  bool origin_suits(Device* device, bool writes) const;
  const Replica& own_replica(Device* device);
  std::size_t split_at(std::size_t offset);
  std::span<Segment> segments_of(const Use& use);
  const Current& make_current(Segment& segment, const Replica& replica, Lane* lane);

  const std::size_t bytes_, alignment_;
  const HostData host_;
  const bool in_place_;
  const Replica origin_;
  std::list<Replica> owned_;
  std::vector<Segment> segments_;
  bool ends_in_origin_ = true;
  bool has_origin_on_loan_ = false;
  std::uint64_t writes_ = 0;
  /// The CPU device then stays in the program's memory, lest each turn of the host cost two copies.
  bool host_uses_results_ = host_mutex != nullptr;
};

/// Gives the host a part of a buffer for as long as it lives. The constructor waits for the data.
class HostAccess {
public:
  /// Chooses the replica, unless `use` names one.
  HostAccess(Storage& storage, Use use);
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;
  ~HostAccess();

  std::byte* address() const { return address_; }

private:
  std::byte* address_;
  EventPtr hold_;
  std::optional<columns::HostVisit> visit_;
  /// Earlier accesses by the same thread. To wait for those would be to wait for ever.
  std::vector<EventPtr> overlapped_;
};

} // namespace cliffless
