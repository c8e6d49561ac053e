// Which work-items of a launch touch which bytes, and so whether two launches can be fused.
#pragma once

#include "jit/affine.hpp"
#include "jit/jit.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless {

/// The work-item with the ids x, y and z touches at most `width` bytes from
/// `first + steps[0] * x + steps[1] * y + steps[2] * z`, and none unless its ids are in `domain`.
struct AccessPattern {
  Wide first, width;
  std::array<Wide, 3> steps;
  std::array<Interval, 3> domain;
  /// Unless it is zero, x and y are the remainder and the quotient of the only id by this.
  std::uint64_t row_length = 0;
};

/// Some accesses through one pointer.
struct ItemAccess {
  AddressRange bytes; ///< What all work-items may touch. It is not empty.
  bool writes;
  std::optional<AccessPattern> pattern; ///< Without one, any work-item may touch any of those.
  bool is_reduction = false;            ///< It comes after all work-items.
};

using ItemAccesses = llvm::SmallVector<ItemAccess, 4>;

/// All that a launch touches. Its Reach must be bounded.
ItemAccesses item_accesses(const Signature& signature, std::span<const std::byte> closure,
                           const Geometry& geometry, const AllocationFinder& allocations);

/// Those of a launch of one dimension, when it takes the linear id of a range as its own.
ItemAccesses linearized(ItemAccesses accesses, const Geometry& range);

enum class Dependence : std::uint8_t {
  within_items, ///< What one launch writes and the other touches, they do with the same ids.
  across_items, ///< That is not so.
  unknown,      ///< It may not be so, as an address has no pattern.
};

Dependence dependence_between(const ItemAccesses& earlier, const ItemAccesses& later);

/// About how many bytes `later` would find in registers or in the cache, if it were fused.
std::uint64_t reused_bytes(const ItemAccesses& earlier, const ItemAccesses& later);
/// About how many bytes it moves alone.
std::uint64_t touched_bytes(const ItemAccesses& accesses);

} // namespace cliffless
