#include "streams/pooled_stream.hpp"

#include <map>

namespace cliffless {
namespace {

constinit std::atomic<PooledStream*> newest_stream = nullptr;

} // namespace

PooledStream& PooledStream::acquire(Device& device) {
  for (PooledStream* stream = newest_stream; stream; stream = stream->older_)
    if (&stream->device_ == &device && !stream->is_acquired_.exchange(true)) return *stream;
  auto* stream = new PooledStream(device);
  while (!newest_stream.compare_exchange_weak(stream->older_, stream)) {
  }
  return *stream;
}

PooledStream& PooledStream::internal(Device& device, Purpose purpose) {
  static constinit os::Mutex<os::Rank::stream_pool> mutex;
  static auto* const streams = new std::map<std::pair<Device*, Purpose>, PooledStream*>;
  const std::lock_guard lock(mutex);
  PooledStream*& stream = (*streams)[{&device, purpose}];
  if (!stream) stream = &acquire(device);
  return *stream;
}

Device& PooledStream::device_in_use(std::span<Device* const> devices) {
  for (Device* device : devices)
    for (const PooledStream* stream = newest_stream; stream; stream = stream->older_)
      if (&stream->device_ == device) return *device;
  return *devices.front();
}

void PooledStream::for_each(const std::function<void(PooledStream&, Ticket)>& action) {
  for (PooledStream* stream = newest_stream; stream; stream = stream->older_)
    action(*stream, stream->last_);
}

bool PooledStream::are_idle(const Device& device) {
  for (PooledStream* stream = newest_stream; stream; stream = stream->older_)
    if (&stream->device_ == &device && !stream->done(stream->last_)) return false;
  return true;
}

void PooledStream::drain_all() {
  for_each([](PooledStream& stream, Ticket last) { stream.wait(last); });
}

void PooledStream::note_footprint(const Footprint& footprint, Ticket ticket,
                                  std::uint64_t identity) {
  const std::lock_guard lock(mutex_);
  uses_.add(footprint, ticket, known_done(), identity);
}

bool PooledStream::note_repeat(std::uint64_t identity, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  return uses_.repeat(identity, ticket);
}

Ticket PooledStream::last_conflict(std::span<const MemoryUse> uses) const {
  const std::lock_guard lock(mutex_);
  const Ticket last = uses_.last_conflict(uses);
  return last > known_done() ? last : Ticket{};
}

void PooledStream::note_ticket(Ticket ticket) {
  Ticket last = last_.load(std::memory_order_relaxed);
  while (last < ticket && !last_.compare_exchange_weak(last, ticket)) {
  }
}

} // namespace cliffless
