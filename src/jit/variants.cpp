#include "jit/variants.hpp"

namespace cliffless {
namespace {

/// However large a launch is, it must come this often to get a variant of its own.
constexpr std::uint64_t min_repeats = 3;

} // namespace

VariantTable::VariantTable(Policy policy) : policy_(policy) { ranking_ = rankings_.data(); }

VariantTable::Selection VariantTable::select(const LaunchFacts& launch, Build build) {
  const auto [variant, fit] = find(launch);
  if (fit == Fit::none) return {*add_for_miss(launch, build).code.executable, fit};
  if (fit == Fit::loose && has_earned_exact_variant(launch, *variant))
    if (const Variant* exact = add_for_repeat(launch, build)) return {*exact->code.executable, fit};
  return {*variant->code.executable, fit};
}

VariantTable::Match VariantTable::find(const LaunchFacts& launch) const {
  for (const Variant* variant : *ranking_.load(std::memory_order_acquire)) {
    if (!variant) break;
    const Fit fit = variant->universal ? Fit::loose : launch.fit(variant->facts);
    if (fit != Fit::none) return {variant, fit};
  }
  return {};
}

bool VariantTable::has_earned_exact_variant(const LaunchFacts& launch, const Variant& variant) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (!policy_.specialize || added_for_repeats_.load(relaxed) == max_for_repeats) return false;
  const std::uint64_t fingerprint = launch.fingerprint();
  Repeats& repeats = repeats_[(fingerprint >> 48) % repeats_.size()];
  const bool same = repeats.fingerprint.load(relaxed) == fingerprint;
  const std::uint64_t count = same ? repeats.count.load(relaxed) + 1 : 1;
  repeats.fingerprint.store(fingerprint, relaxed);
  repeats.count.store(count, relaxed);
  return count >= min_repeats &&
         saturating_product({count, launch.items(), variant.code.item_cost}) >=
             policy_.compilation_work;
}

const VariantTable::Variant& VariantTable::add_for_miss(const LaunchFacts& launch, Build build) {
  const std::lock_guard lock(mutex_);
  if (const Variant* added_meanwhile = find(launch).variant) return *added_meanwhile;
  if (!policy_.specialize || count_ - added_for_repeats_ == max_for_misses)
    return add(launch.universal(), /*universal=*/true, build);
  Facts facts = launch.exact();
  if (latest_for_miss_) facts = generalize(facts, latest_for_miss_->facts);
  latest_for_miss_ = &add(facts, /*universal=*/false, build);
  return *latest_for_miss_;
}

const VariantTable::Variant* VariantTable::add_for_repeat(const LaunchFacts& launch, Build build) {
  // This launch has code to run, so it does not wait for another thread's compilation.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || added_for_repeats_ == max_for_repeats || find(launch).fit == Fit::exact)
    return nullptr;
  const Variant& variant = add(launch.exact(), /*universal=*/false, build);
  ++added_for_repeats_;
  return &variant;
}

const VariantTable::Variant& VariantTable::add(const Facts& facts, bool universal, Build build) {
  Variant& variant = variants_[count_] = {facts, build(facts), universal};
  Ranking& ranking = rankings_[count_ + 1] = rankings_[count_];
  unsigned place = count_++;
  for (; place > 0 && strength(ranking[place - 1]->facts) <= strength(facts) && !universal; --place)
    ranking[place] = ranking[place - 1];
  ranking[place] = &variant;
  ranking_.store(&ranking, std::memory_order_release);
  return variant;
}

} // namespace cliffless
