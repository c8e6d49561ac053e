#include "jit/column_kernels.hpp"

#include <gtest/gtest.h>

namespace cliffless::test {
namespace {

int launches_until_due(AnalysisSchedule& schedule, double benefit) {
  int launches = 1;
  while (!schedule.is_due_after(benefit)) ++launches;
  return launches;
}

TEST(AnalysisSchedule, AKernelWithoutRecordsIsAnalysedMoreAndMoreSeldom) {
  AnalysisSchedule schedule;
  RecordAnalysis analysis;
  for (const int launches : {2, 16, 128}) {
    EXPECT_EQ(launches_until_due(schedule, 0.5), launches);
    schedule.note(analysis);
  }
  EXPECT_EQ(launches_until_due(schedule, 1), 1);

  RecordUse& use = analysis.uses.emplace_back();
  use.stride = 16;
  use.accesses.push_back({.size = 4});
  schedule.note(analysis);
  EXPECT_EQ(launches_until_due(schedule, 0.5), 2);
}

} // namespace
} // namespace cliffless::test
