// Evaluates the formulas of a kernel's addresses for one launch, in several ways.
#pragma once

#include "compiler/interface/addresses.hpp"
#include "jit/allocation_finder.hpp"

#include <cliffless/kernel_image.hpp>

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstring>
#include <span>

namespace cliffless {

struct LaunchValues {
  /// Sign-extended. Only code that never runs reads past the closure, so that gives zero.
  std::int64_t field(std::uint64_t offset, unsigned bits) const;

  /// One for a launch without work-groups.
  std::uint64_t group_size(std::size_t axis) const {
    return std::max<std::uint64_t>(geometry.local[axis], 1);
  }

  std::span<const std::byte> closure;
  const Geometry& geometry;
};

/// The signed integers from `least` to `greatest`.
struct Interval {
  bool empty() const { return least > greatest; }
  bool operator==(const Interval&) const = default;

  std::int64_t least, greatest;
};

/// One value for each formula: that of a work-item in the middle of the range, at the start of each
/// loop, moved to the nearest that passes the branches on the way. It is a guess, exact only for
/// what all work-items share. Returns false if it could not peek at a value that they all load.
bool evaluate_samples(std::span<const Formula> formulas, const LaunchValues& launch,
                      const AllocationFinder& memory, std::span<std::int64_t> samples);

/// The integer of some bytes at an address that is reached through a pointer, if it can be had.
using Loader = llvm::function_ref<std::optional<std::uint64_t>(
    std::uintptr_t pointer, std::uintptr_t address, unsigned bytes)>;
bool evaluate_samples(std::span<const Formula> formulas, const LaunchValues& launch, Loader loader,
                      std::span<std::int64_t> samples);

/// All values that each formula can have in the launch, whatever memory holds.
void evaluate_bounds(std::span<const Formula> formulas, const LaunchValues& launch,
                     std::span<Interval> bounds);

/// The work-items whose global ids lie in these intervals.
using IdBox = std::array<Interval, 3>;
/// The same for some of its work-items.
void evaluate_bounds(std::span<const Formula> formulas, const LaunchValues& launch,
                     const IdBox& ids, std::span<Interval> bounds);

/// Bytes of which the launch is sure to store each one through this access. It may be empty.
AddressRange overwritten_by(const Addresses::Access& access, std::span<const Formula> formulas,
                            const LaunchValues& launch);

constexpr std::int64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr std::uint64_t zero_extend(std::uint64_t value, unsigned bits) {
  return value << (64 - bits) >> (64 - bits);
}

inline std::int64_t LaunchValues::field(std::uint64_t offset, unsigned bits) const {
  std::uint64_t value = 0;
  if (offset >= closure.size()) return 0;
  if (const std::size_t rest = closure.size() - offset; rest >= sizeof value)
    std::memcpy(&value, &closure[offset], sizeof value);
  else
    std::memcpy(&value, &closure[offset], rest);
  return sign_extend(value, bits);
}

} // namespace cliffless
