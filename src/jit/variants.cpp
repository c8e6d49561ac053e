#include "jit/variants.hpp"

namespace cliffless {
namespace {

/// However large a launch is, it must come this often to get a variant of its own.
constexpr std::uint64_t min_repeats = 3;

} // namespace

VariantTable::VariantTable(Policy policy) : policy_(policy) { ranking_ = rankings_.data(); }

VariantTable::Selection VariantTable::select(const LaunchFacts& launch, CostOf cost_of) {
  const auto [variant, fit] = find(launch);
  if (fit == Fit::none) return {add_for_miss(launch), fit};
  if (fit == Fit::loose && has_earned_exact_variant(launch, *variant, cost_of))
    if (Variant* exact = add_for_repeat(launch)) return {*exact, fit};
  return {*variant, fit};
}

VariantTable::Match VariantTable::find(const LaunchFacts& launch) const {
  for (Variant* variant : *ranking_.load(std::memory_order_acquire)) {
    if (!variant) break;
    const Fit fit = variant->universal ? Fit::loose : launch.fit(variant->facts);
    if (fit != Fit::none) return {variant, fit};
  }
  return {};
}

bool VariantTable::has_earned_exact_variant(const LaunchFacts& launch, Variant& variant,
                                            CostOf cost_of) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (!policy_.specialize || added_for_repeats_.load(relaxed) == max_for_repeats) return false;
  const std::uint64_t fingerprint = launch.fingerprint();
  Repeats& repeats = repeats_[(fingerprint >> 48) % repeats_.size()];
  const bool same = repeats.fingerprint.load(relaxed) == fingerprint;
  const std::uint64_t count = same ? repeats.count.load(relaxed) + 1 : 1;
  repeats.fingerprint.store(fingerprint, relaxed);
  repeats.count.store(count, relaxed);
  return count >= min_repeats &&
         saturating_product({count, launch.items(), cost_of(variant)}) >= policy_.compilation_work;
}

VariantTable::Variant& VariantTable::add_for_miss(const LaunchFacts& launch) {
  const std::lock_guard lock(mutex_);
  if (Variant* added_meanwhile = find(launch).variant) return *added_meanwhile;
  if (!policy_.specialize || count_ - added_for_repeats_ == max_for_misses)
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
  Variant& variant = variants_[count_];
  variant.facts = facts;
  variant.universal = universal;
  Ranking& ranking = rankings_[count_ + 1] = rankings_[count_];
  unsigned place = count_++;
  for (; place > 0 && strength(ranking[place - 1]->facts) <= strength(facts) && !universal; --place)
    ranking[place] = ranking[place - 1];
  ranking[place] = &variant;
  ranking_.store(&ranking, std::memory_order_release);
  return variant;
}

} // namespace cliffless
