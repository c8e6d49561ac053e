// Which variants of a kernel are compiled, and which of them runs a launch.
//
// The first variant knows everything about its launch. A launch that no variant admits gets one
// that keeps only the facts that have never changed, so a time step costs one more compilation and
// not one each. A launch that keeps coming back to such a variant gets its own, once the work would
// have paid for it. When the room runs out, one last variant without any facts takes the rest.
//
// Tiling takes several times as long to compile. So a variant is first compiled without it, and
// again with it, in the background, once it is launched a second time.
#pragma once

#include "jit/compilation.hpp"
#include "jit/launch_facts.hpp"
#include "os/lock_order.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>
#include <list>

namespace cliffless {

/// The variants of one kernel on one device. All its launches have closures of one size, and either
/// all or none have an nd_range. Thread-safe: a hit takes no lock, and none is held while
/// a variant is built.
class VariantTable {
public:
  static constexpr unsigned max_for_misses = 8, max_for_repeats = 24;
  static constexpr unsigned max_variants = max_for_misses + max_for_repeats + 1;

  struct Form {
    Facts facts;
    VariantCode code;
  };
  struct Variant : Form {
    bool universal = false;
    /// The same with Facts::is_hot.
    Form tiled;
    std::atomic<std::uint64_t> launches = 0;
    std::atomic<bool> is_hot = false; ///< Launches take the tiled form, even if they must wait.
  };
  /// Gives a variant's plan, for which it may have to build it.
  using PlanOf = llvm::function_ref<const LaunchPlan&(Variant&)>;

  enum class Tiling : std::uint8_t { never, not_yet, in_background, now };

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

  /// Adds a variant, without code, if one is due. For a kernel with reductions the choice never
  /// depends on how far any compilation has got, so that each run of a program gets the same sums.
  Selection select(const LaunchFacts& launch, PlanOf plan_of);
  /// Counts a launch of a variant, and says whether it wants the tiled form.
  Tiling tiling_for(const LaunchFacts& launch, Variant& variant, PlanOf plan_of,
                    llvm::function_ref<bool(const Facts&)> is_cached) const;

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
  std::uint64_t count_repeat(const LaunchFacts& launch);
  /// What a work-item costs in a loose variant, if an exact one would be several times as fast.
  std::uint32_t avoidable_cost(const LaunchFacts& launch, const Variant& loose) const;
  Variant* exact_variant_if_earned(const LaunchFacts& launch, Variant& loose, PlanOf plan_of);
  Variant& add_for_miss(const LaunchFacts& launch);
  /// Null if there is no room.
  Variant* add_for_repeat(const LaunchFacts& launch);
  Variant& add(const Facts& facts, bool universal);

  const Policy policy_;
  std::atomic<const Ranking*> ranking_;
  std::atomic<unsigned> added_for_repeats_ = 0;
  std::array<Repeats, 64> repeats_;

  os::LeafMutex mutex_; ///< Guards what follows.
  std::list<Variant> variants_;
  /// One for each number of variants, as a reader may still be in an old one.
  std::list<Ranking> rankings_{Ranking{}};
  const Variant* latest_for_miss_ = nullptr;
};

} // namespace cliffless
