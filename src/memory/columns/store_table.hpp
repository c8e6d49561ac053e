// The stores, and the memory that may get one. Everything is thread-safe.
#pragma once

#include "memory/columns/column_store.hpp"
#include "os/signal_deferral.hpp"

namespace cliffless::columns {

using StorePtr = std::shared_ptr<ColumnStore>;

namespace detail {
inline constinit std::atomic<bool> has_stores = false;
}

/// While this is false, no command needs to look one up.
inline bool has_stores() { return detail::has_stores; }

/// A smaller allocation keeps its layout.
std::size_t least_bytes();

/// The store whose pages hold an address, or null.
StorePtr store_at(Address address);
/// Those whose allocations overlap the bytes.
std::vector<StorePtr> stores_of(AddressRange bytes);
/// The store for a kernel of this device, which is made if need be. Null the first time, as one
/// launch never pays for a conversion, and with a remark if the allocation cannot have columns.
StorePtr make_store(Device& device, Address pointer);

/// Whether a host accessor or a host task is writing to any of the bytes.
bool host_may_write(AddressRange bytes);

/// Counts a command from before it looks up stores until it is in its stream.
class IssueGuard {
public:
  IssueGuard() { ++count; }
  IssueGuard(const IssueGuard&) = delete;
  ~IssueGuard() { count.fetch_sub(1, std::memory_order_release); }

  /// Whether no other thread is issuing a command. For a thread that has a guard.
  static bool is_alone() { return count == 1; }

private:
  /// Every command writes it, so it shares no cache line with flags that other threads read.
  struct alignas(128) Count : std::atomic<unsigned> {};
  static inline constinit Count count{};
};

/// Locks any number of stores, without deadlock.
class StoreLocks {
public:
  explicit StoreLocks(std::vector<StorePtr> stores);
  StoreLocks(const StoreLocks&) = delete;
  ~StoreLocks();

  /// Whether this thread has one, and so may take no other.
  static bool is_on_this_thread();

  /// Each once.
  const std::vector<StorePtr>& stores() const { return stores_; }

private:
  std::vector<StorePtr> stores_;
  const os::SignalDeferral deferral_{!stores_.empty()};
};

} // namespace cliffless::columns
