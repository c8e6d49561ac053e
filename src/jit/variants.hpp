// Which variants of a kernel are compiled, and which of them runs a launch.
//
// The first variant knows everything about its launch. A launch that no variant admits gets one
// that keeps only the facts that have never changed, so a time step costs one more compilation and
// not one each. A launch that keeps coming back to such a variant gets its own, once the work would
// have paid for it. When the room runs out, one last variant without any facts takes the rest.
#pragma once

#include "jit/compilation.hpp"
#include "jit/launch_facts.hpp"
#include "os/lock_order.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>

namespace cliffless {

/// The variants of one kernel on one device. All its launches have closures of one size, and either
/// all or none have an nd_range. Thread-safe: a hit takes no lock, and none is held while
/// a variant is built.
class VariantTable {
public:
  static constexpr unsigned max_for_misses = 8, max_for_repeats = 3;
  static constexpr unsigned max_variants = max_for_misses + max_for_repeats + 1;

  struct Variant {
    Facts facts;
    bool universal = false;
    VariantCode code;
  };
  /// Gives a variant's LaunchPlan::item_cost, for which it may have to build it.
  using CostOf = llvm::function_ref<std::uint32_t(Variant&)>;

  struct Policy {
    bool specialize = true;
    /// The work, in work-items times their cost, that takes about as long as a compilation.
    std::uint64_t compilation_work = 0;
  };

  struct Selection {
    Variant& variant;
    Fit fit; ///< Of the variants that there were before.
  };

  explicit VariantTable(Policy policy);

  /// Adds a variant, without code, if one is due. The choice never depends on how far any
  /// compilation has got, so that each run of a program gets the same variants.
  Selection select(const LaunchFacts& launch, CostOf cost_of);

private:
  /// The strongest first, and then nulls.
  using Ranking = std::array<Variant*, max_variants>;

  struct Match {
    Variant* variant = nullptr;
    Fit fit = Fit::none;
  };

  /// Counts the recent launches with one set of exact facts. A race only delays a variant.
  struct Repeats {
    std::atomic<std::uint64_t> fingerprint = 0, count = 0;
  };

  Match find(const LaunchFacts& launch) const;
  bool has_earned_exact_variant(const LaunchFacts& launch, Variant& variant, CostOf cost_of);
  Variant& add_for_miss(const LaunchFacts& launch);
  /// Null if there is no room.
  Variant* add_for_repeat(const LaunchFacts& launch);
  Variant& add(const Facts& facts, bool universal);

  const Policy policy_;
  std::atomic<const Ranking*> ranking_;
  std::atomic<unsigned> added_for_repeats_ = 0;
  std::array<Repeats, 16> repeats_;

  os::LeafMutex mutex_; ///< Guards what follows.
  std::array<Variant, max_variants> variants_;
  /// One for each number of variants, as a reader may still be in an old one.
  std::array<Ranking, max_variants + 1> rankings_{};
  unsigned count_ = 0;
  const Variant* latest_for_miss_ = nullptr;
};

} // namespace cliffless
