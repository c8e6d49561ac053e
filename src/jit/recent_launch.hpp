#pragma once

#include "devices/device.hpp"

#include <atomic>
#include <cstring>

namespace cliffless {

/// A launch and its variant, so that the same launch again need not collect its facts.
class RecentLaunch {
public:
  struct Key {
    const void* kernel = nullptr;
    const Device* device = nullptr;
    std::uint64_t allocations_generation = 0;
    std::size_t closure_size = 0;

    bool operator==(const Key&) const = default;
  };

  /// Null unless this is that launch.
  const Executable* executable_for(const Key& key, const std::byte* closure,
                                   const Geometry& geometry) const {
    const bool is_same = key == key_ &&
                         std::memcmp(closure, closure_.data(), key.closure_size) == 0 &&
                         std::memcmp(&geometry, &geometry_, sizeof geometry) == 0;
    return is_same ? executable_ : nullptr;
  }

  /// Differs from that of every other launch that any thread has remembered.
  std::uint64_t identity() const { return identity_; }

  void remember(const Key& key, const std::byte* closure, const Geometry& geometry,
                const Executable& executable) {
    if (key.closure_size > closure_.size()) return;
    static constinit std::atomic<std::uint64_t> count = 0;
    identity_ = ++count;
    key_ = key;
    geometry_ = geometry;
    executable_ = &executable;
    std::memcpy(closure_.data(), closure, key.closure_size);
  }

private:
  std::uint64_t identity_ = 0;
  Key key_;
  Geometry geometry_;
  const Executable* executable_ = nullptr;
  std::array<std::byte, 256> closure_{};
};

} // namespace cliffless
