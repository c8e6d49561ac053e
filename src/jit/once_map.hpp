#pragma once

#include "os/lock_order.hpp"

#include <map>

namespace cliffless {

/// Values that are made on first use and never move. Each has a lock of its own, so that making one
/// holds up no other.
template <typename Key, typename Value> class OnceMap {
public:
  using ValueMutex = os::Mutex<os::Rank::derived_kernel>;

  std::pair<Value&, std::unique_lock<ValueMutex>> lock(const Key& key) {
    std::unique_lock lock(mutex_);
    auto& [value, mutex] = entries_[key];
    lock.unlock();
    return {value, std::unique_lock(mutex)};
  }

private:
  os::LeafMutex mutex_;
  std::map<Key, std::pair<Value, ValueMutex>> entries_;
};

} // namespace cliffless
