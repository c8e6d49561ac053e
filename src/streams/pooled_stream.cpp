#include "streams/pooled_stream.hpp"

#include "os/lock_order.hpp"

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

void PooledStream::for_each(const std::function<void(PooledStream&, Ticket)>& action) {
  for (PooledStream* stream = newest_stream; stream; stream = stream->older_)
    action(*stream, stream->last_);
}

void PooledStream::drain_all() {
  for_each([](PooledStream& stream, Ticket last) { stream.wait(last); });
}

void PooledStream::note_ticket(Ticket ticket) {
  Ticket last = last_.load(std::memory_order_relaxed);
  while (last < ticket && !last_.compare_exchange_weak(last, ticket)) {
  }
}

} // namespace cliffless
