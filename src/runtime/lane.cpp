#include "runtime/lane.hpp"

#include <map>
#include <mutex>

namespace cliffless {
namespace {

constinit std::atomic<Lane*> newest_lane = nullptr;

} // namespace

Lane& Lane::take(Device& device) {
  for (Lane* lane = newest_lane; lane; lane = lane->older_)
    if (&lane->device_ == &device && !lane->taken_.exchange(true)) return *lane;
  auto* lane = new Lane(device);
  while (!newest_lane.compare_exchange_weak(lane->older_, lane)) {
  }
  return *lane;
}

void Lane::give_back() { taken_ = false; }

Lane& Lane::for_transfers(Device& device) {
  static constinit std::mutex mutex;
  static auto* const lanes = new std::map<Device*, Lane*>;
  const std::lock_guard lock(mutex);
  Lane*& lane = (*lanes)[&device];
  if (!lane) lane = &take(device);
  return *lane;
}

void Lane::for_each(const std::function<void(Lane&, Ticket)>& visit) {
  for (Lane* lane = newest_lane; lane; lane = lane->older_) visit(*lane, lane->last_);
}

void Lane::drain_all() {
  for_each([](Lane& lane, Ticket last) { lane.stream().wait(last); });
}

void Lane::note(Ticket ticket) {
  Ticket last = last_.load(std::memory_order_relaxed);
  while (last < ticket && !last_.compare_exchange_weak(last, ticket)) {
  }
}

} // namespace cliffless
