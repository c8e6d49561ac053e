#include "runtime/storage.hpp"

#include "memory/allocations.hpp"
#include "runtime/deadlock.hpp"
#include "runtime/errors.hpp"
#include "runtime/platforms.hpp"
#include "runtime/scheduler.hpp"

#include <algorithm>

namespace cliffless {
namespace {

/// Kernels write to memory with this alignment as fast as to our own.
constexpr std::uintptr_t cache_line = 64;

/// The device that allocates and copies host memory for buffers.
Device& host_side_device() {
  const std::vector<Device*>& devices = usable_devices();
  const auto sharing = std::ranges::find_if(
      devices, [](Device* device) { return device->properties().shares_host_memory; });
  return sharing != devices.end() ? **sharing : *devices.front();
}

Lane& lane_between(const Replica& to, const Replica& from, Lane* preferred) {
  Device* device = to.device ? to.device : from.device;
  if (!device) device = &host_side_device();
  return preferred && &preferred->device() == device ? *preferred : Lane::for_transfers(*device);
}

} // namespace

std::mutex& buffer_graph_mutex() {
  static constinit std::mutex mutex;
  return mutex;
}

Storage::Storage(std::size_t bytes, std::size_t alignment, HostData host, bool in_place,
                 std::mutex* host_mutex)
    : host_mutex(host_mutex), bytes_(bytes), alignment_(alignment), host_(std::move(host)),
      in_place_(in_place), origin_{bytes > 0 ? static_cast<std::byte*>(host_.address) : nullptr} {
  if (bytes > 0) segments_.push_back({0, bytes, {}, {}});
  if (!origin_.address) return;
  if (host_.initialized) segments_.front().current.push_back({&origin_, nullptr});
  allocations().begin_loan(origin_.address, bytes_);
  has_origin_on_loan_ = true;
  columns::release(origin_.address, bytes_, columns::Contents::kept);
  if (!in_place_ && !host_mutex) columns::offer(origin_.address, bytes_);
}

Storage::~Storage() {
  const tsan::Unwatched unwatched;
  segments_.clear();
  const auto reporting = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      report_current_exception(errors.get());
    }
  };
  reporting([&] { return_origin(); });
  for (const Replica& replica : owned_)
    reporting([&] { AllocationTable::free(*allocations().forget(replica.address)); });
}

void Storage::return_origin() {
  if (!std::exchange(has_origin_on_loan_, false)) return;
  try {
    columns::release(origin_.address, bytes_, columns::Contents::kept);
  } catch (...) {
    allocations().end_loan(origin_.address, bytes_);
    throw;
  }
  allocations().end_loan(origin_.address, bytes_);
}

bool Storage::has_host_replica() const {
  return std::ranges::find(owned_, nullptr, &Replica::device) != owned_.end();
}

/// Whether to use the program's memory in place. It saves a copy each way, but our own is aligned
/// and has huge pages, which matters most to a kernel that writes.
bool Storage::origin_suits(Device* device, bool writes) const {
  if (!origin_.address) return false;
  // Programs make a host accessor only to wait, and then read their own array.
  if (host_.writable && ends_in_origin_ && (!device || host_uses_results_)) return true;
  if (has_host_replica()) return false;
  if (!writes && writes_ == 0) return true;
  if (!host_.writable) return false;
  if (in_place_) return true;
  const bool aligned = reinterpret_cast<std::uintptr_t>(origin_.address) % cache_line == 0;
  return ends_in_origin_ && (!writes || aligned);
}

const Replica& Storage::replica_for(Device* device, bool writes) {
  if (bytes_ == 0) return origin_;
  if (!device && has_host_replica()) host_uses_results_ = true;
  if (device && !device->properties().shares_host_memory) return own_replica(device);
  return origin_suits(device, writes) ? origin_ : own_replica(nullptr);
}

const Replica& Storage::own_replica(Device* device) {
  const auto found = std::ranges::find(owned_, device, &Replica::device);
  if (found != owned_.end()) return *found;
  void* address =
      device ? allocations().allocate(*device, bytes_, alignment_, MemoryKind::device, {})
             : allocations().allocate(host_side_device(), bytes_, alignment_, MemoryKind::host, {});
  columns::offer(address, bytes_);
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

std::span<Storage::Segment> Storage::segments_of(const Use& use) {
  if (use.begin == use.end) return {};
  const std::size_t first = split_at(use.begin), end = split_at(use.end);
  return std::span(segments_).subspan(first, end - first);
}

const Storage::Current& Storage::make_current(Segment& segment, const Replica& replica,
                                              Lane* lane) {
  const auto found = std::ranges::find(segment.current, &replica, &Current::replica);
  if (found != segment.current.end()) return *found;

  const auto on_host = std::ranges::find(
      segment.current, nullptr, [](const Current& current) { return current.replica->device; });
  Current source = on_host != segment.current.end() ? *on_host : segment.current.front();
  // No stream reaches the memory of two devices.
  if (source.replica->device && replica.device)
    source = make_current(segment, replica_for(nullptr, false), lane);

  const Box box{segment.end - segment.begin};
  Command copy{&lane_between(replica, *source.replica, lane),
               Copy{{nullptr, replica.address + segment.begin, box},
                    {nullptr, source.replica->address + segment.begin, box}},
               {},
               errors};
  if (source.ready) copy.dependencies.push_back(source.ready);
  return segment.current.emplace_back(&replica, scheduler().submit(copy));
}

void Storage::prepare(const Use& use, Lane* lane, std::vector<EventPtr>& dependencies) {
  const auto await = [&](const Current& current) {
    if (current.ready) dependencies.push_back(current.ready);
  };
  for (Segment& segment : segments_of(use)) {
    if (!use.discards && !segment.current.empty()) {
      const Current& current = make_current(segment, *use.replica, lane);
      if (!use.writes) await(current);
    }
    if (!use.writes) continue;
    std::ranges::for_each(segment.current, await);
    std::ranges::copy(segment.readers.events(), std::back_inserter(dependencies));
  }
}

void Storage::record(const Use& use, const EventPtr& event) {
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

void Storage::distrust_copies_of_origin(const Use& use, const EventPtr& event) {
  for (Segment& segment : segments_of(use))
    if (std::ranges::count(segment.current, &origin_, &Current::replica) > 0)
      segment.current.assign({{&origin_, event}});
}

void Storage::refresh_origin(const Use& use, Lane* lane, std::vector<EventPtr>& dependencies) {
  if (host_.writable && ends_in_origin_) prepare(read_of_origin(use), lane, dependencies);
}

std::vector<EventPtr> Storage::users_before(const Use& use) {
  std::vector<EventPtr> events;
  for (const Segment& segment : segments_of(use)) {
    for (const Current& current : segment.current)
      if (current.ready) events.push_back(current.ready);
    if (use.writes) std::ranges::copy(segment.readers.events(), std::back_inserter(events));
  }
  return events;
}

HostAccess::HostAccess(Storage& storage, Use use)
    : hold_(std::make_shared<Event>(Event::State::running)) {
  hold_->holder = std::this_thread::get_id();
  std::vector<EventPtr> dependencies;
  {
    const std::lock_guard lock(buffer_graph_mutex());
    if (!use.replica) use.replica = &storage.replica_for(nullptr, use.writes);
    storage.prepare(use, nullptr, dependencies);
    hold_->holds = holds_behind(dependencies);
    storage.record(use, hold_);
  }
  address_ = use.replica->address + use.begin;

  try {
    for (const EventPtr& dependency : dependencies) {
      if (dependency->holder.load() == std::this_thread::get_id())
        overlapped_.push_back(dependency);
      else
        dependency->wait();
    }
    visit_.emplace(use.bytes(), use.writes);
  } catch (...) {
    // It now stands for commands, which this thread's next access must wait for.
    hold_->holder = std::thread::id();
    scheduler().complete_after(hold_, std::move(dependencies));
    throw;
  }
}

HostAccess::~HostAccess() {
  visit_.reset();
  scheduler().complete_after(hold_, std::move(overlapped_));
}

} // namespace cliffless
