// The planner's decisions, for kernels that are only formulas.
#include "memory/interleaving/planner.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <set>

namespace cliffless::interleaving {
namespace {

using enum Formula::Operation;

constexpr std::int64_t width = 1024, row_bytes = 4 * width;
constexpr Policy usual{.threads = 4, .cache_bytes = 8 * mebibyte};
constexpr std::uint64_t many_runs = 1 << 20;

enum Border : std::uint8_t { open, periodic, scattered };

/// Uses the row `y + shift` of an array.
struct Use {
  unsigned array;
  bool writes = false;
  std::int64_t shift = 0;
  Border border = open;
};

struct TestLaunch {
  Signature signature;
  LaunchPlan plan{.tile = {16, 1, 1}, .item_cost = 8};
  Geometry geometry;
  std::vector<Address> closure;
  llvm::SmallVector<AddressRange, 8> pointees;
};

class TilePlanner : public testing::Test {
protected:
  AddressRange array_at(unsigned array) const {
    const Address start = Address{array + 1} << 40;
    return {start, start + rows * row_bytes};
  }

  std::uint32_t add_pointer(TestLaunch& launch, unsigned array, Reach::Pointer pointer) const {
    pointer.offset = launch.closure.size() * sizeof(Address);
    launch.signature.reach.pointers.push_back(pointer);
    launch.closure.push_back(array_at(array).begin);
    launch.pointees.push_back(array_at(array));
    return pointer.offset;
  }

  TestLaunch& add(std::initializer_list<Use> uses) {
    TestLaunch& launch = launches.emplace_back();
    launch.geometry = {.global = {width, std::uint64_t(rows), 1}};
    Addresses& addresses = launch.signature.addresses;
    const auto make = [&](Formula::Operation operation, std::array<Formula::Index, 3> operands,
                          std::int64_t immediate = 0) -> Formula::Index {
      addresses.formulas.push_back({operation, 64, operands, immediate});
      return addresses.formulas.size() - 1;
    };
    const auto number = [&](std::int64_t value) { return make(constant, {}, value); };
    const auto sum = [&](Formula::Index a, Formula::Index b) {
      return make(Formula::Operation::add, {a, b});
    };
    for (const auto& [array, writes, shift, border] : uses) {
      const std::uint32_t pointer =
          add_pointer(launch, array, {.read = !writes, .written = writes});
      Formula::Index row = sum(make(global_id, {}, 1), number(shift));
      if (border == periodic) row = make(urem, {sum(row, number(rows)), number(rows)});
      if (border == scattered) row = make(any, {row});
      const Formula::Index index = sum(make(mul, {row, number(width)}), make(global_id, {}, 0));
      addresses.accesses.push_back(
          {.pointer = pointer,
           .address = sum(make(field, {}, pointer), make(mul, {index, number(4)})),
           .condition = number(-1),
           .writes = writes,
           .most_bytes = 4});
    }
    return launch;
  }

  void add_reduction(TestLaunch& launch, unsigned array) const {
    add_pointer(launch, array, {.read = true, .written = true, .in_reduction = true});
    launch.plan.state_size = 4;
  }

  /// Two launches, each of which updates one array from the neighbours in the other.
  void add_leapfrog(Border border = open) {
    add({{0, true}, {1}, {1, false, 1, border}});
    add({{1, true}, {0}, {0, false, -1, border}});
  }

  std::vector<LaunchView> views() const {
    std::vector<LaunchView> views;
    views.reserve(launches.size());
    for (const auto& [signature, plan, geometry, closure, pointees] : launches)
      views.push_back({signature,
                       plan,
                       {std::as_bytes(std::span(closure)), geometry},
                       plan.state_size > 0 ? reduction_pieces : 0,
                       pointees});
    return views;
  }

  std::size_t launches_taken(const Policy& policy = usual) const {
    return schedule_for(policy).launch_count;
  }

  TileSchedule schedule_for(const Policy& policy = usual, std::uint64_t runs = many_runs) const {
    return plan(views(), policy, runs).schedule.value_or(TileSchedule{});
  }

  static constexpr std::uint32_t reduction_pieces = 128;
  std::int64_t rows = 8192;
  std::deque<TestLaunch> launches;
};

TEST_F(TilePlanner, ASlabWaitsOnlyForItsNeighboursEvenAtAPeriodicBorder) {
  for (const Border border : {open, periodic}) {
    launches.clear();
    add_leapfrog(border);
    const TileSchedule schedule = schedule_for();
    ASSERT_EQ(schedule.launch_count, 2);
    const std::uint32_t count = schedule.slabs.size() / 2;
    for (std::uint32_t slab = 0; slab < count; ++slab) {
      std::set expected{slab};
      if (slab > 0 || border == periodic) expected.insert((slab + count - 1) % count);
      EXPECT_TRUE(std::ranges::equal(schedule.predecessors_of(count + slab), expected)) << slab;
    }
  }
}

TEST_F(TilePlanner, DataThatFitsTheCacheIsLeftAloneUnlessEager) {
  rows = 512;
  add_leapfrog();
  EXPECT_EQ(launches_taken(), 0);
  EXPECT_EQ(launches_taken({.threads = 4, .cache_bytes = 8 * mebibyte, .is_eager = true}), 2);
}

TEST_F(TilePlanner, ALaunchThatMayReadAllOfTheLastOnesResultsGainsNothing) {
  add({{0, true}});
  add({{1, true}, {0, false, 0, scattered}});
  EXPECT_EQ(launches_taken(), 0);
}

TEST_F(TilePlanner, WhatIsEvictedBeforeItIsUsedAgainIsNoGain) {
  add({{0, true}, {2}, {3}, {4}});
  add({{1, true}, {0, false, 1000}, {0}, {2}, {3}, {4}});
  EXPECT_EQ(launches_taken({.threads = 1, .cache_bytes = 8 * mebibyte}), 0);
  EXPECT_EQ(launches_taken({.threads = 1, .cache_bytes = 128 * mebibyte}), 2);
}

TEST_F(TilePlanner, StoresThatBypassTheCacheLeaveNothingInIt) {
  TestLaunch& first = add({{0, true}, {2}});
  add({{1, true}, {0, false, 1}});
  EXPECT_EQ(launches_taken(), 2);
  first.plan.has_streaming_stores = true;
  EXPECT_EQ(launches_taken(), 0);
}

TEST_F(TilePlanner, LaunchesThatDoNotWaitForMemoryAreLeftAlone) {
  add_leapfrog();
  launches.back().plan.item_cost = 10'000;
  EXPECT_EQ(launches_taken(), 0);
}

TEST_F(TilePlanner, ASequenceEndsWithTheLastLaunchThatGains) {
  add_leapfrog();
  add({{2, true}, {0}, {1}});
  add({{3, true}, {4}});
  EXPECT_EQ(launches_taken(), 3);
}

TEST_F(TilePlanner, ASequenceEndsBeforeALaunchWithEffectsOrUnknownTiles) {
  add_leapfrog();
  TestLaunch& third = add({{2, true}, {0}, {1}});
  third.signature.fusion.obstacle = FusionObstacle::effects;
  EXPECT_EQ(launches_taken(), 2);
  third.signature.fusion.obstacle = FusionObstacle::cooperation;
  EXPECT_EQ(launches_taken(), 3);
  third.plan.positions_per_item = 0;
  EXPECT_EQ(launches_taken(), 2);
}

TEST_F(TilePlanner, AKernelIsNotInterleavedWithItsOwnRepeat) {
  add_leapfrog();
  const std::vector<LaunchView> step = views(), twice{step[0], step[1], step[0], step[1]};
  EXPECT_EQ(plan(twice, usual, many_runs).schedule.value_or(TileSchedule{}).launch_count, 2);
}

TEST_F(TilePlanner, AReductionIsCutBetweenItsPiecesAndItsResultEndsTheSequence) {
  add({{0, true}, {1}});
  add_reduction(add({{0}}), 9);
  add({{1, true}, {0}});
  add({{1, true}, {0}, {9}});
  const TileSchedule schedule = schedule_for();
  ASSERT_EQ(schedule.launch_count, 3);
  std::uint64_t end = 0;
  for (const TileSchedule::Slab& slab : schedule.slabs)
    if (slab.launch == 1) EXPECT_EQ(std::exchange(end, slab.end), slab.first);
  EXPECT_EQ(end, reduction_pieces);
}

TEST_F(TilePlanner, SlabsGetSmallerAsRunsPayForThePlanning) {
  add_leapfrog();
  const Policy many_threads{.threads = 8, .cache_bytes = 32 * mebibyte};
  EXPECT_EQ(schedule_for(many_threads, 1).launch_count, 0);
  std::size_t slabs = 0, plans = 0;
  for (std::uint64_t runs = 1;
       (runs = plan(views(), many_threads, runs).runs_for_next) < many_runs;) {
    const std::size_t finer = schedule_for(many_threads, runs).slabs.size();
    ASSERT_GT(finer, std::exchange(slabs, finer));
    ++plans;
  }
  EXPECT_GE(plans, 1);
  EXPECT_EQ(slabs, schedule_for(many_threads).slabs.size());
}

} // namespace
} // namespace cliffless::interleaving
