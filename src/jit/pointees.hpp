// Which allocation each pointer of a launch leads to. A pointer's value does not say, as a shifted
// one may lie anywhere, even in another allocation. docs/internals/memory.md gives the rules.
#pragma once

#include "jit/formulas.hpp"
#include "support/address_range.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless {

/// Bounds on the bytes of an access, from those of the formulas.
AddressRange bytes_of(const Addresses::Access& access, std::span<const Interval> bounds);

/// Refers to all its arguments. Allocates nothing for most kernels, and evaluates nothing for a
/// launch that repeats an earlier one, unless its addresses come from memory.
class Pointees {
public:
  Pointees(const Addresses& addresses, std::span<const std::byte> closure, const Geometry& geometry,
           const AllocationFinder& allocations);
  Pointees(const Pointees&) = delete;

  /// Of the pointer at an offset in the closure.
  std::uintptr_t value_of(std::uint32_t pointer) const { return launch_.field(pointer, 64); }

  /// The allocation that holds every access through that pointer, which is empty for a null pointer
  /// that leads nowhere. Nothing if the pointer may lead to any memory.
  std::optional<AllocationExtent> of(std::uint32_t pointer) {
    return is_plain_ ? allocation_of(value_of(pointer)) : resolve(pointer);
  }

  /// Bounds on the bytes that work-items access through it.
  AddressRange bytes_through(std::uint32_t pointer);
  AddressRange bytes_of(const Addresses::Access& access) {
    return cliffless::bytes_of(access, bounds());
  }
  /// Of each formula, as evaluate_bounds() gives them.
  std::span<const Interval> bounds();

  /// Whether the same closure and range give the same answers, within a generation of allocations.
  bool is_repeatable() const { return is_plain_ && addresses_.inputs; }

  /// Whether the offsets from that pointer are seen to be right only modulo 2^64, as they are with
  /// an index of `size_t(-bytes) / sizeof(T)`.
  bool wraps_around(std::uint32_t pointer);

private:
  std::optional<AllocationExtent> allocation_of(std::uintptr_t address) const {
    if (address == 0) return AllocationExtent{};
    return allocations_.find(reinterpret_cast<const void*>(address));
  }

  bool all_stay_in_their_allocations();
  std::optional<AllocationExtent> resolve(std::uint32_t pointer);
  bool seems_unshifted(std::uint32_t pointer, const AllocationExtent& own) const;
  bool stays_in(const Addresses::Access& access, const AllocationExtent& own, bool trusts_samples);
  void take_samples();
  std::span<const Addresses::Access> accesses_through(std::uint32_t pointer) const;
  std::optional<AllocationExtent> only_allocation_in(Interval addresses) const;
  bool samples_avoid_others(const Addresses::Access& access, const AllocationExtent& own) const;

  const Addresses& addresses_;
  const LaunchValues launch_;
  const AllocationFinder& allocations_;
  /// This and the next are empty until a pointer needs them.
  llvm::SmallVector<std::int64_t, 128> samples_;
  llvm::SmallVector<Interval, 64> bounds_;
  bool saw_shared_values_ = true;
  bool is_plain_ = true; ///< Every pointer leads to the allocation that it is in.
};

} // namespace cliffless
