// The one place that knows all memory that commands use.
#pragma once

#include "jit/jit.hpp"
#include "os/lock_order.hpp"
#include "support/address_range.hpp"

#include <atomic>
#include <map>
#include <set>

namespace cliffless {

/// Unique in the process. The runtime's own memory belongs to ContextId{}.
enum class ContextId : std::uint64_t {};

struct Allocation {
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  Device* device = nullptr;
  MemoryKind kind = MemoryKind::host;
  ContextId context{};
  /// A block from the pool may be so much longer. Only the pool and the device know of that.
  std::size_t spare_bytes = 0;
};

/// Keeps a part of the contents of some allocations in memory of its own, as columns do.
struct AllocationListener {
  void (*before_free)(const Allocation& allocation);
  /// An allocation has failed. Returns whether it has freed some of that device's memory.
  bool (*on_out_of_memory)(Device& device);
  /// Whether the value at an address may be out of date, or fault if it is read.
  bool (*may_keep_elsewhere)(const void* address);
};

/// Thread-safe. Finding an address that this thread found lately takes no lock.
class AllocationTable final : public AllocationFinder {
public:
  void* allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
                 ContextId context);
  /// Takes the allocation that starts at `address` out of the table, if there is one. The memory
  /// stays valid until it is passed to free().
  std::optional<Allocation> extract(const void* address);
  void free(const Allocation& allocation) const;
  /// Does both, for the runtime's own memory.
  void free(const void* address) { free(*extract(address)); }

  /// There is one at most, which must live as long as the process.
  void set_listener(const AllocationListener& listener) { listener_ = &listener; }

  /// The allocation that an address is in. One past the end counts.
  std::optional<Allocation> owner_of(const void* address) const;

  std::optional<AllocationExtent> find(const void* address) const override;
  std::optional<AllocationExtent> first_from(Address address) const override;
  std::optional<std::uint64_t> peek(const void* address, std::size_t bytes) const override;

private:
  friend class BorrowedRange;

  using Range = std::pair<Address, Address>; ///< Its start and its end.

  /// Borrowed ranges that overlap, directly or through others. To a kernel they are one allocation.
  /// A large group is not divided each time that one ends, so it may cover more than they do.
  struct Group {
    Address end = 0;
    std::size_t live = 0, ended = 0;
  };

  struct Entry {
    AllocationExtent extent;
    bool is_host_accessible = false; ///< The host may touch every byte of it.
  };

  /// Null, or valid until this thread calls it again.
  const Entry* look_up(Address address) const;
  const Allocation* find_owned(Address address) const;
  void add_borrowed(AddressRange bytes);
  void remove_borrowed(AddressRange bytes);
  void join_group(Range range);

  mutable os::LeafMutex mutex_;
  std::map<Address, Allocation> owned_;
  std::multiset<Range> borrowed_;
  std::map<Address, Group> groups_;
  std::atomic<const AllocationListener*> listener_ = nullptr;
};

AllocationTable& allocations();

/// While it lives, the table knows that kernels use this memory of the program's in place. Such
/// ranges may overlap one another, and may lie in an allocation.
class BorrowedRange {
public:
  explicit BorrowedRange(AddressRange bytes) : bytes(bytes) { allocations().add_borrowed(bytes); }
  BorrowedRange(const BorrowedRange&) = delete;
  ~BorrowedRange() { allocations().remove_borrowed(bytes); }

  const AddressRange bytes;
};

} // namespace cliffless
