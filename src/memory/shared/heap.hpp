#pragma once

#include "support/address_range.hpp"

#include <functional>
#include <map>
#include <optional>
#include <set>

namespace cliffless::shared {

/// Carves allocations out of large chunks. It never touches their memory. Not thread-safe.
class Heap {
public:
  /// An allocation of this size or more has a chunk of its own.
  static constexpr std::size_t greatest_pooled_bytes = 4 * mebibyte;

  /// Returns a new chunk, or throws.
  using Grow = std::function<Address(std::size_t bytes, std::size_t alignment)>;

  /// Chunks are multiples of `granule`.
  Heap(std::size_t granule, Grow grow) : granule_(granule), grow_(std::move(grow)) {}

  /// Aligned and padded as by Device::allocate.
  Address allocate(std::size_t bytes, std::size_t alignment);
  bool owns(Address address) const { return blocks_.contains(address); }
  /// Returns the chunk that the heap has no more use for, if there is one.
  std::optional<AddressRange> free(Address address);

private:
  std::optional<Address> take(std::size_t bytes, std::size_t alignment);
  void add_gap(AddressRange gap);
  void remove_gap(AddressRange gap);

  const std::size_t granule_;
  const Grow grow_;
  std::map<Address, Address> blocks_, gaps_, pools_; ///< From the beginning to the end.
  std::set<std::pair<std::size_t, Address>> gaps_by_size_;
  std::size_t pooled_bytes_ = 0;
  AddressRange spare_; ///< The pool that was last kept although it was empty.
};

} // namespace cliffless::shared
