#include "runtime/buffers/storage.hpp"

#include "memory/columns/columns.hpp"
#include "runtime/errors.hpp"
#include "runtime/platforms.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace cliffless {
namespace {

/// Kernels write to memory with this alignment as fast as to our own.
constexpr std::uintptr_t cache_line = 64;
constexpr std::size_t least_costly_copy = 64 * kibibyte;

/// The device that allocates and copies host memory for buffers.
Device& host_side_device() {
  const std::vector<Device*>& devices = usable_devices();
  const auto sharing = std::ranges::find_if(
      devices, [](Device* device) { return device->properties().shares_host_memory; });
  return sharing != devices.end() ? **sharing : PooledStream::device_in_use(devices);
}

PooledStream& stream_between(const Replica& to, const Replica& from, PooledStream* preferred) {
  Device* device = to.device ? to.device : from.device;
  if (!device) device = &host_side_device();
  return preferred && &preferred->device() == device
             ? *preferred
             : PooledStream::internal(*device, PooledStream::Purpose::transfers);
}

} // namespace

Storage::Storage(std::size_t bytes, std::size_t alignment, HostData host, bool in_place,
                 std::mutex* host_mutex)
    : host_mutex(host_mutex), bytes_(bytes), alignment_(alignment), host_(std::move(host)),
      in_place_(in_place),
      user_memory_{bytes > 0 ? static_cast<std::byte*>(host_.address) : nullptr} {
  if (bytes > 0) segments_.push_back({0, bytes, {}, {}});
  if (!user_memory_.address) return;
  if (host_.initialized) segments_.front().current.push_back({&user_memory_, nullptr});
  borrowed_ = std::make_unique<BorrowedRange>(AddressRange::of(user_memory_.address, bytes_));
  columns::release(user_memory_.address, bytes_, columns::Contents::kept);
  if (!in_place_ && !host_mutex) columns::register_buffer(user_memory_.address, bytes_);
}

Storage::~Storage() {
  const tsan::IgnoreAccesses ignored;
  segments_.clear();
  run_and_report(errors.get(), [&] { release_user_memory(); });
  for (const Replica& replica : owned_)
    run_and_report(errors.get(), [&] { allocations().free(replica.address); });
}

void Storage::release_user_memory() {
  if (const std::unique_ptr<BorrowedRange> borrowed = std::move(borrowed_))
    columns::release(user_memory_.address, bytes_, columns::Contents::kept);
}

bool Storage::has_host_replica() const {
  return std::ranges::find(owned_, nullptr, &Replica::device) != owned_.end();
}

/// Whether to use the program's memory in place. It saves a copy each way, but our own is aligned
/// and has huge pages, which matters most to a kernel that writes.
bool Storage::prefers_user_memory(Device* device, bool writes) const {
  if (!user_memory_.address) return false;
  // Programs make a host accessor only to wait, and then read their own array.
  if (host_.writable && ends_in_user_memory_ && (!device || host_uses_results_)) return true;
  if (has_host_replica()) return false;
  if (!writes && writes_ == 0) return true;
  if (!host_.writable) return false;
  if (in_place_) return true;
  const bool aligned = reinterpret_cast<std::uintptr_t>(user_memory_.address) % cache_line == 0;
  // Many buffers are written only once, which never repays the copies.
  const bool is_too_soon = writes_ == 0 && bytes_ >= least_costly_copy;
  return ends_in_user_memory_ && (!writes || aligned || is_too_soon);
}

const Replica& Storage::replica_for(Device* device, bool writes) {
  if (bytes_ == 0) return user_memory_;
  if (!device && has_host_replica()) host_uses_results_ = true;
  if (device && !device->properties().shares_host_memory) return own_replica(device);
  return prefers_user_memory(device, writes) ? user_memory_ : own_replica(nullptr);
}

const Replica& Storage::own_replica(Device* device) {
  const auto found = std::ranges::find(owned_, device, &Replica::device);
  if (found != owned_.end()) return *found;
  void* address =
      device ? allocations().allocate(*device, bytes_, alignment_, MemoryKind::device, {})
             : allocations().allocate(host_side_device(), bytes_, alignment_, MemoryKind::host, {});
  columns::register_buffer(address, bytes_);
  return owned_.emplace_back(static_cast<std::byte*>(address), device);
}

/// Returns the index of the segment that then starts at `offset`.
std::size_t Storage::split_at(std::size_t offset) {
  const std::size_t index =
      std::ranges::upper_bound(segments_, offset, {}, &Segment::end) - segments_.begin();
  if (index == segments_.size() || segments_[index].begin == offset) return index;
  Segment second = segments_[index];
  segments_[index].end = second.begin = offset;
  segments_.insert(segments_.begin() + index + 1, std::move(second));
  return index + 1;
}

std::span<Storage::Segment> Storage::segments_of(const BufferUse& use) {
  if (use.begin == use.end) return {};
  const std::size_t first = split_at(use.begin), end = split_at(use.end);
  return std::span(segments_).subspan(first, end - first);
}

const Storage::Current& Storage::make_current(Segment& segment, const Replica& replica,
                                              PooledStream* stream) {
  const auto found = std::ranges::find(segment.current, &replica, &Current::replica);
  if (found != segment.current.end()) return *found;

  const auto on_host = std::ranges::find(
      segment.current, nullptr, [](const Current& current) { return current.replica->device; });
  Current source = on_host != segment.current.end() ? *on_host : segment.current.front();
  // No stream reaches the memory of two devices.
  if (source.replica->device && replica.device)
    source = make_current(segment, replica_for(nullptr, false), stream);

  const Box box{segment.end - segment.begin};
  Command copy{&stream_between(replica, *source.replica, stream),
               Copy{{nullptr, replica.address + segment.begin, box},
                    {nullptr, source.replica->address + segment.begin, box}}};
  if (source.ready) copy.dependencies.push_back(source.ready);
  return segment.current.emplace_back(&replica, scheduler().submit(std::move(copy), errors));
}

std::size_t Storage::stale_bytes(const BufferUse& use) {
  std::size_t bytes = 0;
  for (const Segment& segment : segments_of(use))
    if (!use.discards && !segment.current.empty() &&
        std::ranges::count(segment.current, use.replica, &Current::replica) == 0)
      bytes += segment.end - segment.begin;
  return bytes;
}

void Storage::prepare(const BufferUse& use, PooledStream* stream, EventList& dependencies) {
  const auto await = [&](const Current& current) {
    if (current.ready) dependencies.push_back(current.ready);
  };
  for (Segment& segment : segments_of(use)) {
    if (!use.discards && !segment.current.empty()) {
      const Current& current = make_current(segment, *use.replica, stream);
      if (!use.writes) await(current);
    }
    if (!use.writes) continue;
    std::ranges::for_each(segment.current, await);
    std::ranges::copy(segment.readers.events(), std::back_inserter(dependencies));
  }
}

void Storage::record(const BufferUse& use, const EventPtr& event) {
  const std::span<Segment> segments = segments_of(use);
  if (!use.writes) {
    for (Segment& segment : segments) segment.readers.add(event);
  } else if (!segments.empty()) {
    ++writes_;
    Segment& merged = segments.front();
    merged.end = use.end;
    merged.current.assign({{use.replica, event}});
    merged.readers.clear();
    const auto first = segments_.begin() + (&merged - segments_.data());
    segments_.erase(first + 1, first + segments.size());
  }
}

void Storage::invalidate_copies_of_user_memory(const BufferUse& use, const EventPtr& event) {
  for (Segment& segment : segments_of(use))
    if (std::ranges::count(segment.current, &user_memory_, &Current::replica) > 0)
      segment.current.assign({{&user_memory_, event}});
}

void Storage::refresh_user_memory(const BufferUse& use, PooledStream* stream,
                                  EventList& dependencies) {
  if (host_.writable && ends_in_user_memory_)
    prepare(read_of_user_memory(use), stream, dependencies);
}

EventList Storage::users_before(const BufferUse& use) {
  EventList events;
  for (const Segment& segment : segments_of(use)) {
    for (const Current& current : segment.current)
      if (current.ready) events.push_back(current.ready);
    if (use.writes) std::ranges::copy(segment.readers.events(), std::back_inserter(events));
  }
  return events;
}

} // namespace cliffless
