#pragma once

#include <map>
#include <mutex>

namespace cliffless {

/// Values that are made on first use and never move. Each has a lock of its own, so that making one
/// holds up no other.
template <typename Key, typename Value> class OnceMap {
public:
  std::pair<Value&, std::unique_lock<std::mutex>> lock(const Key& key) {
    std::unique_lock lock(mutex_);
    auto& [value, mutex] = entries_[key];
    lock.unlock();
    return {value, std::unique_lock(mutex)};
  }

private:
  std::mutex mutex_;
  std::map<Key, std::pair<Value, std::mutex>> entries_;
};

} // namespace cliffless
