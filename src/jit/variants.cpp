#include "jit/variants.hpp"

namespace cliffless {
namespace {

/// However large a launch is, it must come this often to get a variant of its own.
constexpr std::uint64_t min_repeats = 3;
/// Where the gain is several times, a launch waits for the better code once the work so far is this
/// fraction of a compilation: about 2 ms. Later runs find that code in the cache.
constexpr std::uint64_t patience = 16;
/// A launch of a smaller fraction, some 15 microseconds, gains too little from tiling.
constexpr std::uint64_t negligible = 2048;
/// So many launches of a variant may be queued before anything is known of its code.
constexpr std::uint64_t most_blind_launches = 8;
constexpr std::uint32_t cost_in_narrow_range = 200;
constexpr std::size_t probes = 4;

constexpr auto relaxed = std::memory_order_relaxed;

} // namespace

VariantTable::VariantTable(Policy policy) : policy_(policy) { ranking_ = &rankings_.front(); }

VariantTable::Selection VariantTable::select(const LaunchFacts& launch, PlanOf plan_of) {
  const auto [variant, fit] = find(launch);
  if (fit == Fit::none) {
    count_repeat(launch);
    return {add_for_miss(launch), fit};
  }
  Variant* exact = fit == Fit::loose ? exact_variant_if_earned(launch, *variant, plan_of) : nullptr;
  return {exact ? *exact : *variant, fit};
}

VariantTable::Tiling
VariantTable::tiling_for(const LaunchFacts& launch, Variant& variant, PlanOf plan_of,
                         llvm::function_ref<bool(const Facts&)> is_cached) const {
  if (variant.is_hot.load(relaxed)) return Tiling::now;
  const Executable* code = variant.code.executable();
  if (!launch.may_be_long() || (code && !code->plan.awaits_tiling)) return Tiling::never;
  const std::uint64_t launches = variant.launches.fetch_add(1, relaxed) + 1;
  if (launches == 1 && !is_cached(variant.tiled.facts)) return Tiling::not_yet;
  if (launches > 1) {
    if (!code && launches != most_blind_launches) return Tiling::not_yet;
    const LaunchPlan& plan = plan_of(variant);
    const std::uint64_t work = saturating_product({launch.items(), plan.untuned_cost});
    if (!plan.awaits_tiling || work < policy_.compilation_work / negligible) return Tiling::never;
    if (saturating_product({launches, work}) < policy_.compilation_work / patience &&
        !variant.tiled.code.executable())
      return Tiling::in_background;
  }
  variant.is_hot = true;
  return Tiling::now;
}

VariantTable::Match VariantTable::find(const LaunchFacts& launch) const {
  for (Variant* variant : *ranking_.load(std::memory_order_acquire)) {
    if (!variant) break;
    const Fit fit = variant->universal ? Fit::loose : launch.fit(variant->facts);
    if (fit != Fit::none) return {variant, fit};
  }
  return {};
}

/// A new launch takes the place of the one that has come least often.
std::uint64_t VariantTable::count_repeat(const LaunchFacts& launch) {
  const std::uint64_t fingerprint = launch.fingerprint();
  const std::span<Repeats> places =
      std::span(repeats_).subspan((fingerprint >> 48) % (repeats_.size() - probes + 1), probes);
  for (Repeats& repeats : places)
    if (repeats.fingerprint.load(relaxed) == fingerprint) {
      repeats.count.store(repeats.count.load(relaxed) + 1, relaxed);
      return repeats.count.load(relaxed);
    }
  Repeats& rarest = *std::ranges::min_element(
      places, {}, [](const Repeats& repeats) { return repeats.count.load(relaxed); });
  rarest.fingerprint.store(fingerprint, relaxed);
  rarest.count.store(1, relaxed);
  return 1;
}

std::uint32_t VariantTable::avoidable_cost(const LaunchFacts& launch, const Variant& loose) const {
  if (launch.is_narrow() && !(loose.facts.global[0].value && loose.facts.global[1].value))
    return cost_in_narrow_range;
  const auto untuned_cost = [](const Variant& variant) {
    const Executable* code = variant.code.executable();
    if (!code) code = variant.tiled.code.executable();
    return code ? code->plan.untuned_cost : 0;
  };
  std::uint32_t cost = 0;
  if (untuned_cost(loose) == 0)
    for (const Variant* other : *ranking_.load(std::memory_order_acquire))
      if (other) cost = std::max(cost, untuned_cost(*other));
  return cost;
}

VariantTable::Variant* VariantTable::exact_variant_if_earned(const LaunchFacts& launch,
                                                             Variant& loose, PlanOf plan_of) {
  if (!policy_.specialize || added_for_repeats_.load(relaxed) == max_for_repeats) return nullptr;
  const std::uint64_t count = count_repeat(launch);
  if (count == 1) return nullptr;
  const auto work_at = [&](std::uint64_t cost) {
    return saturating_product({count, launch.items(), cost});
  };
  const std::uint32_t avoidable = launch.may_be_long() ? avoidable_cost(launch, loose) : 0;
  if (avoidable > 0 && work_at(avoidable) >= policy_.compilation_work / patience) {
    Variant* exact = add_for_repeat(launch);
    if (exact) exact->is_hot = true;
    return exact;
  }
  const bool pays =
      count >= min_repeats && work_at(plan_of(loose).item_cost) >= policy_.compilation_work;
  return pays ? add_for_repeat(launch) : nullptr;
}

VariantTable::Variant& VariantTable::add_for_miss(const LaunchFacts& launch) {
  const std::lock_guard lock(mutex_);
  if (Variant* added_meanwhile = find(launch).variant) return *added_meanwhile;
  if (!policy_.specialize || variants_.size() - added_for_repeats_ == max_for_misses)
    return add(launch.universal(), /*universal=*/true);
  Facts facts = launch.exact();
  if (latest_for_miss_) facts = generalize(facts, latest_for_miss_->facts);
  Variant& variant = add(facts, /*universal=*/false);
  latest_for_miss_ = &variant;
  return variant;
}

VariantTable::Variant* VariantTable::add_for_repeat(const LaunchFacts& launch) {
  const std::lock_guard lock(mutex_);
  if (added_for_repeats_ == max_for_repeats || find(launch).fit == Fit::exact) return nullptr;
  Variant& variant = add(launch.exact(), /*universal=*/false);
  ++added_for_repeats_;
  return &variant;
}

VariantTable::Variant& VariantTable::add(const Facts& facts, bool universal) {
  std::size_t place = variants_.size();
  Variant& variant = variants_.emplace_back();
  variant.facts = variant.tiled.facts = facts;
  variant.tiled.facts.is_hot = true;
  variant.universal = universal;
  Ranking& ranking = rankings_.emplace_back(rankings_.back());
  for (; place > 0 && strength(ranking[place - 1]->facts) <= strength(facts) && !universal; --place)
    ranking[place] = ranking[place - 1];
  ranking[place] = &variant;
  ranking_.store(&ranking, std::memory_order_release);
  return variant;
}

} // namespace cliffless
