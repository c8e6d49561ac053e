// The keepers, and the memory that may get one. Everything is thread-safe.
#pragma once

#include "memory/columns/keeper.hpp"

namespace cliffless::columns {

using KeeperPtr = std::shared_ptr<Keeper>;

inline constexpr AddressRange all_memory{0, UINTPTR_MAX};

namespace detail {
inline constinit std::atomic<bool> has_keepers = false;
}

/// While this is false, no command needs to look for one.
inline bool has_keepers() { return detail::has_keepers; }

/// A smaller allocation keeps its layout.
std::size_t least_bytes();

/// The keeper whose pages hold an address, or null.
KeeperPtr keeper_at(Address address);
/// Those whose allocations overlap the bytes.
std::vector<KeeperPtr> keepers_of(AddressRange bytes);
/// The keeper for a kernel of this device, which is made if need be. Null the first time, as one
/// launch earns nothing, and with a remark if the allocation cannot have columns.
KeeperPtr make_keeper(Device& device, Address pointer);

/// Whether a host accessor or a host task is writing to any of the bytes.
bool host_may_write(AddressRange bytes);

/// Locks any number of keepers, without deadlock.
class Hold {
public:
  explicit Hold(std::vector<KeeperPtr> keepers);
  Hold(const Hold&) = delete;
  ~Hold();

  /// Whether this thread has one, and so may take no other.
  static bool is_on_this_thread();

  /// Each once.
  const std::vector<KeeperPtr>& keepers() const { return keepers_; }

private:
  std::vector<KeeperPtr> keepers_;
};

} // namespace cliffless::columns
