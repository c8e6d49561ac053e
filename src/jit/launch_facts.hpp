// What is true of one launch, and how that relates to the facts that a variant was compiled for.
#pragma once

#include "jit/jit.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless {

enum class Fit : std::uint8_t {
  none,  ///< Some fact is false for the launch.
  loose, ///< The facts hold, but more is known.
  exact,
};

/// Allocates nothing, up to 64 integers and 32 pointers. Refers to its signature and geometry.
class LaunchFacts {
public:
  LaunchFacts(const Signature& signature, std::span<const std::byte> closure,
              const Geometry& geometry, const AllocationFinder& allocations);

  /// All that is known of this launch.
  Facts exact() const;
  /// What holds for any launch of this kernel.
  Facts universal() const;

  /// The volume must be equal too, as it chooses the shape of the code.
  Fit fit(const Facts& facts) const;

  /// Equal for launches whose exact facts are equal.
  std::uint64_t fingerprint() const;
  std::uint64_t items() const { return items_; }
  /// Whether code for any range would leave many lanes or threads idle in this one.
  bool is_narrow() const;
  /// False if it is surely too short for tiling to matter.
  bool may_be_long() const { return signature_.reach.has_loops || items_ >= 1 << 14; }
  /// As Pointees::is_repeatable.
  bool is_repeatable() const { return is_repeatable_; }

private:
  void observe_pointer(const ClosureField& field, std::uintptr_t address,
                       const std::optional<AllocationExtent>& pointee);
  Fit fit_of_pointers(const Facts& facts) const;

  struct Pointer {
    std::uintptr_t allocation; ///< The start of the one that it leads to, or zero.
    std::uint16_t first_alias; ///< The first pointer to the same allocation, or this one.
    std::uint8_t zero_bits, size_bits;
  };

  const Signature& signature_;
  const Geometry& geometry_;
  std::uint32_t closure_size_;
  std::uint64_t items_, volume_;
  bool is_repeatable_;
  bool grouped_; ///< Every pointer that the kernel can use leads nowhere or to a known allocation.
  llvm::SmallVector<std::uint64_t, 64> integers_;
  llvm::SmallVector<Pointer, 32> pointers_;
};

/// Keeps what `latest` shares with `earlier`, and weakens the rest until it holds for both. The
/// work-group size and the volume stay those of `latest`.
Facts generalize(const Facts& latest, const Facts& earlier);

/// Rises with every fact that is added or made stronger.
std::uint64_t strength(const Facts& facts);

inline bool has_nd_range(const Geometry& geometry) { return geometry.local[0] != 0; }

} // namespace cliffless
