#include "../devices/helpers.hpp"
#include "jit/variants.hpp"

#include <bit>
#include <random>
#include <set>

namespace cliffless::test {
namespace {

using Kind = ClosureField::Kind;

/// Allocation k starts at k * 2^40. The fourth has 8 GiB, the others 1 MiB.
constexpr std::uint64_t a = 1ULL << 40, b = 2 * a, c = 3 * a, large = 4 * a, unknown = 9 * a;

class Allocations final : public AllocationFinder {
public:
  std::optional<AllocationExtent> find(const void* pointer) const override {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(pointer) / a * a;
    if (start < a || start > large) return std::nullopt;
    return AllocationExtent{start, start == large ? 1ULL << 33 : 1ULL << 20};
  }
  std::optional<AllocationExtent> first_from(std::uintptr_t) const override { return std::nullopt; }
  std::optional<std::uint64_t> peek(const void*, std::size_t) const override {
    return std::nullopt;
  }
};

struct Closure {
  std::array<std::uint64_t, 3> pointers{a, b, c};
  std::uint64_t size = 1024;
  std::int32_t step = 0, unused = 0;
};

using Tiling = VariantTable::Tiling;

class Variants : public testing::Test {
protected:
  LaunchFacts observe() const { return {signature, bytes_of(closure), geometry, Allocations()}; }

  /// The facts of the variant that runs the present closure and geometry.
  const Facts& launch() {
    const auto plan_of = [&](VariantTable::Variant& variant) -> const LaunchPlan& {
      build(variant);
      return variant.code.executable()->plan;
    };
    VariantTable::Variant& variant = table->select(observe(), plan_of).variant;
    tiling =
        table->tiling_for(observe(), variant, plan_of, [&](const Facts&) { return is_cached; });
    if (builds_at_once) build(variant);
    const Facts& facts = variant.facts;
    seen.insert(&facts);
    return facts;
  }

  /// Only a variant that knows its range can be tiled.
  void build(VariantTable::Variant& variant) const {
    const LaunchPlan built = variant.facts.global[0].value ? plan : LaunchPlan{};
    Compilation compilation;
    variant.code.carry_out(compilation, [&] { return std::make_unique<Executable>(built); });
  }

  /// With -1 for none.
  static std::vector<int> groups(const Facts& facts) {
    std::vector<int> numbers(facts.pointers.size());
    std::ranges::transform(facts.pointers, numbers.begin(),
                           [](const PointerFact& fact) { return fact.group ? *fact.group : -1; });
    return numbers;
  }

  void use_policy(VariantTable::Policy policy) {
    table = std::make_unique<VariantTable>(policy);
    seen.clear();
  }

  Signature signature{.fields = {{0, 8, Kind::pointer},
                                 {8, 8, Kind::pointer},
                                 {16, 8, Kind::pointer},
                                 {24, 8, Kind::integer},
                                 {32, 4, Kind::integer}}};
  Closure closure;
  Geometry geometry{.global = {1000, 1, 1}};
  std::unique_ptr<VariantTable> table =
      std::make_unique<VariantTable>(VariantTable::Policy{.compilation_work = UINT64_MAX});
  std::set<const Facts*> seen;
  LaunchPlan plan;
  bool builds_at_once = true, is_cached = false;
  Tiling tiling = Tiling::never;
};

TEST_F(Variants, FirstKnowsEverything) {
  closure = {.pointers = {a + 4, large, a + 128}, .step = -1};
  geometry = {.global = {4096, 2000, 1}};
  const Facts& facts = launch();
  EXPECT_EQ(facts.integers[0].value, 1024U);
  EXPECT_EQ(facts.integers[1].value, 0xffffffffU);
  EXPECT_EQ(facts.pointers, (std::vector<PointerFact>{{2, 30, 0}, {6, 34, 1}, {6, 30, 0}}));
  EXPECT_EQ(facts.global[1].value, 2000U);
  EXPECT_EQ(facts.local[0].value, 0U);
  EXPECT_EQ(facts.volume, 1U << 22);
  EXPECT_EQ(facts.closure_size, sizeof closure);
}

TEST_F(Variants, NullPointersHaveGroupsOfTheirOwn) {
  closure.pointers = {0, a, 0};
  EXPECT_EQ(groups(launch()), (std::vector{0, 1, 2}));
}

TEST_F(Variants, UnknownPointerCancelsAllGroups) {
  launch();
  closure.pointers[2] = unknown;
  EXPECT_EQ(groups(launch()), (std::vector{-1, -1, -1}));
  EXPECT_EQ(launch().pointers[2].size_bits, 64);
}

TEST_F(Variants, HiddenPointersCancelAllGroups) {
  signature.reach.is_unbounded = true;
  EXPECT_EQ(groups(launch()), (std::vector{-1, -1, -1}));
}

TEST_F(Variants, SwappedArraysAndUnusedFieldsNeedNoNewOne) {
  launch();
  closure = {.pointers = {b + 64, a, c}, .unused = 5};
  launch();
  EXPECT_EQ(seen.size(), 1U);
}

TEST_F(Variants, AliasedOrMisalignedPointersGetAWeakerOneAndOthersKeepTheStronger) {
  const Facts& first = launch();
  closure.pointers = {a, b + 1, a};
  EXPECT_EQ(groups(launch()), (std::vector{0, 1, 0}));
  EXPECT_EQ(launch().pointers[1].zero_bits, 0);
  closure.pointers = {a, a, c};
  EXPECT_EQ(groups(launch()), (std::vector{0, 0, 0}));
  closure = {};
  EXPECT_EQ(&launch(), &first);
}

TEST_F(Variants, TimeStepCostsOneMoreCompilation) {
  for (closure.step = 0; closure.step < 1000; ++closure.step) launch();
  EXPECT_EQ(launch().integers[1], (IntegerFact{std::nullopt, 31, 0}));
  EXPECT_EQ(launch().integers[0].value, 1024U);
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Variants, ChangingSizeKeepsItsClasses) {
  for (const std::uint64_t size : {1024, 2048, 48, 4096}) {
    closure.size = geometry.global[0] = size;
    launch();
  }
  EXPECT_EQ(launch().global[0], (IntegerFact{std::nullopt, 31, 4}));
  EXPECT_EQ(seen.size(), 2U);
  closure.size = 1ULL << 31 | 4;
  EXPECT_EQ(launch().integers[0], (IntegerFact{std::nullopt, 64, 2}));
}

TEST_F(Variants, WorkGroupSizeMattersOnlyToKernelsThatUseGroups) {
  for (const std::uint64_t size : {10, 20, 50}) {
    geometry.local[0] = size;
    EXPECT_EQ(launch().local[0], IntegerFact{});
  }
  EXPECT_EQ(seen.size(), 1U);
}

TEST_F(Variants, WorkGroupSizeStaysExactUntilTheLastWithoutFacts) {
  signature.uses_groups = true;
  for (std::uint64_t size = 1; size <= VariantTable::max_for_misses; ++size) {
    geometry.local[0] = size;
    EXPECT_EQ(launch().local[0].value, size);
  }
  for (geometry.local[0] = 100; geometry.local[0] < 200; ++geometry.local[0])
    EXPECT_EQ(launch(), observe().universal());
  EXPECT_EQ(seen.size(), VariantTable::max_for_misses + 1);
}

TEST_F(Variants, RepeatedLaunchGetsAnExactOneOnceItsWorkPays) {
  use_policy({.compilation_work = 100 * geometry.global[0]});
  launch();
  closure.step = 7;
  for (int i = 0; i < 90; ++i) EXPECT_FALSE(launch().integers[1].value);
  for (int i = 0; i < 20; ++i) launch();
  EXPECT_EQ(launch(), observe().exact());
  EXPECT_EQ(seen.size(), 3U);
}

TEST_F(Variants, DozensOfShapesInTurnEarnExactOnes) {
  use_policy({.compilation_work = 5 * geometry.global[0]});
  for (int round = 0; round < 10; ++round)
    for (closure.size = 1; closure.size <= VariantTable::max_for_repeats; ++closure.size) launch();
  for (closure.size = 1; closure.size <= VariantTable::max_for_repeats; ++closure.size)
    EXPECT_EQ(launch(), observe().exact());
}

TEST_F(Variants, ANarrowRangeEarnsAnExactOneAtItsSecondLaunch) {
  use_policy({.compilation_work = 1'000'000'000});
  geometry = {.global = {1024, 1024, 1}};
  launch();
  geometry = {.global = {3, 400'000, 1}};
  EXPECT_FALSE(launch().global[0].value);
  EXPECT_EQ(launch(), observe().exact());
}

class TiledVariants : public Variants {
protected:
  TiledVariants() {
    signature.reach.has_loops = plan.awaits_tiling = true;
    plan.untuned_cost = 1000;
    use_policy({.compilation_work = 16 * 4 * geometry.global[0] * plan.untuned_cost});
  }

  std::vector<Tiling> tilings_of(int launches) {
    std::vector<Tiling> tilings(launches);
    for (Tiling& next : tilings) launch(), next = tiling;
    return tilings;
  }
};

TEST_F(TiledVariants, TheSecondLaunchStartsTheTilingAndALaterOneWaitsForIt) {
  using enum Tiling;
  EXPECT_EQ(tilings_of(5), (std::vector{not_yet, in_background, in_background, now, now}));
}

TEST_F(TiledVariants, TheFirstLaunchTakesWhatTheCacheHas) {
  is_cached = true;
  EXPECT_EQ(tilings_of(1).back(), Tiling::now);
}

TEST_F(TiledVariants, ShortLaunchesAreNeverTiled) {
  plan.untuned_cost = 1;
  EXPECT_EQ(tilings_of(1000).back(), Tiling::never);
}

TEST_F(TiledVariants, ALongQueueOfLaunchesDoesNotAllTakeTheFirstForm) {
  builds_at_once = false;
  const std::vector<Tiling> tilings = tilings_of(100);
  EXPECT_GT(std::ranges::count(tilings, Tiling::now), 90);
}

TEST_F(TiledVariants, AnotherSizeIsTiledOnceItRepeats) {
  launch();
  geometry.global[0] *= 2;
  EXPECT_FALSE(launch().global[0].value);
  EXPECT_EQ(launch(), observe().exact());
  EXPECT_EQ(tiling, Tiling::now);
}

TEST_F(Variants, RepeatsEarnOnlyAFew) {
  use_policy({.compilation_work = 0});
  for (closure.step = 0; closure.step < 50; ++closure.step)
    for (int i = 0; i < 10; ++i) launch();
  EXPECT_EQ(seen.size(), 2 + VariantTable::max_for_repeats);
}

TEST_F(Variants, WithoutSpecializationThereIsOnlyTheOneWithoutFacts) {
  use_policy({.specialize = false});
  for (int i = 0; i < 10; ++i) launch();
  closure.pointers[0] = unknown;
  EXPECT_EQ(launch().integers, std::vector<IntegerFact>(2));
  EXPECT_EQ(launch().pointers, std::vector<PointerFact>(3));
  EXPECT_EQ(launch().global[0], IntegerFact{});
  EXPECT_EQ(launch().local[0].value, 0U);
  EXPECT_EQ(seen.size(), 1U);
}

TEST_F(Variants, ClosureShorterThanItsFieldsIsAnError) {
  signature.fields.push_back({sizeof closure, 1, Kind::integer});
  EXPECT_TRUE(fails_with(Error::Kind::invalid, {"40 bytes"}, [&] { launch(); }));
}

bool holds(const IntegerFact& fact, std::uint64_t value) {
  return fact.value.value_or(value) == value && std::bit_width(value) <= fact.bits &&
         std::countr_zero(value) >= fact.zero_bits;
}

TEST_F(Variants, FactsHoldForEveryRandomLaunchAndStayFew) {
  signature.uses_groups = true;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<std::uint64_t> choices) {
      return choices.begin()[random() % choices.size()];
    };
    use_policy({.compilation_work = 0});
    for (int i = 0; i < 100; ++i) {
      switch (random() % 12) {
      case 0:
        closure.pointers[random() % 3] = pick({0, a, a + 2, b, b + 16, c, large, unknown});
        break;
      case 1: closure.size = pick({0, 3, 4, 64, 1ULL << 31, ~0ULL}); break;
      case 2: closure.step = pick({0, 1, 16, ~0U}); break;
      case 3: geometry.global[0] = pick({0, 12, 1 << 20, 1ULL << 33}); break;
      default: geometry.local[0] = random() % 16 == 0 ? 4 : 2;
      }
      const Facts& facts = launch();
      ASSERT_TRUE(holds(facts.integers[0], closure.size));
      ASSERT_TRUE(holds(facts.integers[1], static_cast<std::uint32_t>(closure.step)));
      ASSERT_TRUE(holds(facts.global[0], geometry.global[0]));
      ASSERT_TRUE(holds(facts.local[0], geometry.local[0]));
      for (int p = 0; p < 3; ++p) {
        const std::uint64_t address = closure.pointers[p];
        const PointerFact& fact = facts.pointers[p];
        ASSERT_GE(std::countr_zero(address), fact.zero_bits);
        ASSERT_GE(fact.size_bits, address == unknown ? 64 : address == large ? 34 : 21);
        ASSERT_FALSE(fact.group && std::ranges::count(closure.pointers, unknown) > 0);
        for (int q = 0; q < p; ++q)
          ASSERT_TRUE(address == 0 || address / a != closure.pointers[q] / a ||
                      fact.group == facts.pointers[q].group);
      }
    }
    ASSERT_LE(seen.size(), VariantTable::max_variants);
  }
}

} // namespace
} // namespace cliffless::test
