// The policy of layouts needs no device: these tests tell it of launches and other accesses.
#include "memory/columns/policy.hpp"
#include "support/arithmetic.hpp"

#include <gtest/gtest.h>

namespace cliffless::columns {
namespace {

using Traffic = FieldAccess::Traffic;

constexpr std::size_t bytes = 512 * mebibyte;

/// A kernel that updates fields of four bytes.
RecordUse updating(std::uint64_t stride, std::initializer_list<int> offsets,
                   Traffic traffic = Traffic::sequential) {
  RecordUse use;
  use.stride = stride;
  for (const int offset : offsets) use.accesses.push_back({offset, 4, true, false, traffic});
  return use;
}

/// Follows all advice.
struct Program {
  explicit Program(TargetDescription::Model model = TargetDescription::Model::simd,
                   std::size_t size = bytes)
      : size(size), policy(size, costs_of(model), false) {}

  static Costs costs_of(TargetDescription::Model model) {
    TargetDescription target;
    target.model = model;
    target.cache_bytes = 32 * mebibyte;
    return Costs::of(target);
  }

  void launch(const RecordUse& use, int times = 1, std::uint64_t items = UINT32_MAX) {
    for (; times > 0; --times) {
      if (!policy.note_launch(use, 0, items)) declared_access(size, true);
      if (policy.advises_restoring()) policy.note_restored();
      if (const std::optional<Layout> layout = policy.advice()) {
        policy.note_conversion(*layout);
        ++conversions;
      }
    }
  }

  void declared_access(std::size_t seen, bool writes) {
    policy.note_declared_access(seen, writes);
    if (policy.advises_restoring() || (policy.present() && writes && seen == size))
      policy.note_restored();
  }

  std::vector<Column> columns() const { return policy.present().value_or(Layout{}).columns; }

  std::size_t size;
  Policy policy;
  int conversions = 0;
};

const RecordUse first_field = updating(32, {0}), third_field = updating(32, {8});

TEST(LayoutPolicy, ConvertsOnceTheWasteHasPaidForIt) {
  Program program;
  program.launch(first_field, 2);
  EXPECT_EQ(program.conversions, 0);
  program.launch(first_field, 100);
  EXPECT_EQ(program.conversions, 1);
  EXPECT_EQ(program.columns(), (std::vector<Column>{{0, 4}}));
}

TEST(LayoutPolicy, WaitsLongerForSmallLaunchesAndSmallArrays) {
  Program few_items, small_array(TargetDescription::Model::simd, 4 * mebibyte);
  few_items.launch(first_field, 1000, 1000);
  small_array.launch(first_field, 100);
  EXPECT_EQ(few_items.conversions + small_array.conversions, 0);
  small_array.launch(first_field, 1000);
  EXPECT_EQ(small_array.conversions, 1);
}

TEST(LayoutPolicy, CountsTheWasteOfSmallRecordsInTheCacheOfACpu) {
  RecordUse alpha;
  alpha.stride = 4;
  alpha.accesses = {{3, 1, true}};
  Program program(TargetDescription::Model::simd, 16 * mebibyte);
  program.launch(alpha, 15);
  EXPECT_EQ(program.conversions, 1);
}

TEST(LayoutPolicy, ServesAllKernelsOfALoopButNotTheOneThatRanBeforeIt) {
  const RecordUse setup = updating(32, {16, 20, 24, 28});
  Program program;
  program.launch(setup);
  for (int step = 0; step < 20; ++step) {
    program.launch(first_field);
    program.launch(third_field);
  }
  EXPECT_EQ(program.conversions, 1);
  EXPECT_EQ(program.columns(), (std::vector<Column>{{0, 4}, {8, 4}}));
}

TEST(LayoutPolicy, AddsColumnsForAKernelThatComesLater) {
  Program program;
  program.launch(first_field, 20);
  program.launch(third_field, 20);
  EXPECT_EQ(program.columns(), (std::vector<Column>{{0, 4}, {8, 4}}));
}

TEST(LayoutPolicy, FindsTheRecordThatAllStridesShare) {
  const RecordUse every_other = updating(64, {0});
  Program program;
  program.launch(every_other);
  program.launch(first_field, 20);
  EXPECT_EQ(program.policy.present().value_or(Layout{}).record, 32U);
  EXPECT_TRUE(program.policy.note_launch(every_other, 0, 1));
}

TEST(LayoutPolicy, LeavesRecordsThatAreUsedWholeOnAGpuAndThoseThatAreGatheredWhole) {
  const RecordUse whole = updating(12, {0, 4, 8});
  const RecordUse gathered = updating(32, {0, 4, 8, 12}, Traffic::scattered);
  const RecordUse one_gathered = updating(32, {4}, Traffic::scattered);
  Program gpu(TargetDescription::Model::simt), gather, narrow_gather;
  gpu.launch(whole, 1000);
  gather.launch(gathered, 1000);
  narrow_gather.launch(one_gathered, 1000);
  EXPECT_EQ(gpu.conversions + gather.conversions, 0);
  EXPECT_EQ(narrow_gather.conversions, 1);
}

TEST(LayoutPolicy, NeverConvertsWhatIsCopiedOrUsedAsBytesAfterEachKernel) {
  const RecordUse dense = updating(4, {0});
  Program copying, viewing;
  for (int step = 0; step < 1000; ++step) {
    copying.launch(first_field);
    copying.declared_access(bytes, false);
    viewing.launch(first_field);
    viewing.launch(dense);
  }
  EXPECT_EQ(copying.conversions + viewing.conversions, 0);
}

TEST(LayoutPolicy, KeepsColumnsThroughSmallCopiesAndGivesThemUpForLargeOnes) {
  Program program;
  for (int step = 0; step < 100; ++step) {
    program.launch(first_field);
    program.declared_access(64, true);
  }
  EXPECT_EQ(program.conversions, 1);
  for (int step = 0; step < 100; ++step) {
    program.launch(first_field);
    program.declared_access(bytes, false);
  }
  EXPECT_EQ(program.conversions, 1);
  EXPECT_FALSE(program.policy.present());
}

TEST(LayoutPolicy, BacksOffFromAnObserverThatItOnlySeesWhileThereAreColumns) {
  Program program;
  for (int step = 0; step < 10000; ++step) {
    program.launch(first_field);
    if (program.policy.present()) program.policy.note_restored();
  }
  EXPECT_LE(program.conversions, 4);
}

TEST(LayoutPolicy, ReturnsAsSoonAsBeforeToColumnsThatPaidOff) {
  Program program;
  for (int phase = 1; phase <= 10; ++phase) {
    program.launch(first_field, 50);
    EXPECT_EQ(program.conversions, phase);
    program.declared_access(bytes, true);
  }
}

TEST(LayoutPolicy, CutsColumnsAtEveryFieldAndIntoPowersOfTwo) {
  RecordUse use;
  use.stride = 24;
  use.accesses = {{0, 16}, {4, 2}, {-3, 3}};
  const Pattern pattern{&use, 0};
  EXPECT_EQ(layout_for({&pattern, 1}, 24).columns,
            (std::vector<Column>{{0, 4}, {4, 2}, {6, 8}, {14, 2}, {21, 2}, {23, 1}}));
}

TEST(LayoutPolicy, RefusesAnAtomicAccessThatSpansColumns) {
  RecordUse use;
  use.stride = 16;
  use.accesses = {{8, 8, true, true}};
  EXPECT_TRUE(fits({&use, 0}, {16, {{0, 4}, {8, 8}}}));
  EXPECT_TRUE(fits({&use, 0}, {16, {{0, 4}}}));
  EXPECT_FALSE(fits({&use, 0}, {16, {{8, 4}, {12, 4}}}));
  EXPECT_FALSE(fits({&use, 0}, {16, {{12, 4}}}));
}

} // namespace
} // namespace cliffless::columns
