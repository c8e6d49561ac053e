#include "runtime/fusion/plan.hpp"

#include <gtest/gtest.h>

namespace cliffless::test {
namespace {

using fusion::Predictor;
using Outcome = Predictor::Outcome;

/// Commands of one kind are repeats of each other.
Predictor::Prediction submit(Predictor& predictor, std::uint64_t kind) {
  const Predictor::Prediction prediction = predictor.note(kind, [=] { return kind; });
  predictor.end_submission();
  return prediction;
}

/// Submits two commands and waits. Returns the prediction for the first.
Predictor::Prediction submit_pair(Predictor& predictor) {
  const Predictor::Prediction first = submit(predictor, 1);
  EXPECT_FALSE(submit(predictor, 2).is_followed);
  predictor.note_wait();
  return first;
}

TEST(Predictor, ACommandIsHeldOnceItHasBeenFollowed) {
  Predictor predictor(UINT64_MAX);
  EXPECT_FALSE(submit_pair(predictor).is_followed);
  EXPECT_TRUE(submit_pair(predictor).is_followed);
}

TEST(Predictor, NoCommandIsHeldForASuccessorThatComesLate) {
  Predictor predictor(0);
  for (int round = 0; round < 100; ++round) EXPECT_FALSE(submit_pair(predictor).is_followed);
}

TEST(Predictor, NoCommandIsHeldThatIsAwaitedOrRepeated) {
  Predictor predictor(UINT64_MAX);
  for (int round = 0; round < 100; ++round) EXPECT_FALSE(submit(predictor, 3).is_followed);
  for (int round = 0; round < 100; ++round) {
    predictor.note_wait();
    EXPECT_FALSE(submit(predictor, 4 + round % 2).is_followed);
  }
}

TEST(Predictor, ManyAwaitedLaunchesDoNotPutOffALaterChain) {
  Predictor predictor(UINT64_MAX);
  for (int round = 0; round < 1000; ++round) {
    submit(predictor, 1);
    predictor.note_wait();
  }
  submit_pair(predictor);
  submit_pair(predictor);
  EXPECT_TRUE(submit_pair(predictor).is_followed);
}

TEST(Predictor, AHoldThatKeepsFailingIsTriedEverMoreSeldom) {
  for (const Outcome outcome : {Outcome::expired, Outcome::not_fused}) {
    Predictor predictor(UINT64_MAX);
    int holds = 0;
    for (int round = 0; round < 1000; ++round)
      if (const auto [context, is_followed] = submit_pair(predictor); is_followed) {
        ++holds;
        predictor.learn(context, outcome);
      }
    EXPECT_GE(holds, 8);
    EXPECT_LE(holds, 11);
  }
}

TEST(Predictor, AChainIsHeldOnlyIfItsPlansLastUntilTheyHavePaid) {
  const auto holds_with = [](std::uint64_t uses_of_a_plan) {
    Predictor predictor(UINT64_MAX);
    int holds = 0;
    for (int round = 0; round < 1000; ++round)
      if (const auto [context, is_followed] = submit_pair(predictor); is_followed) {
        const fusion::Plan plan{
            .stages = {}, .saving_ns = 1, .planning_ns = 20, .uses = 1 + holds++ % uses_of_a_plan};
        predictor.learn(context, plan.outcome());
      }
    return holds;
  };
  EXPECT_LT(holds_with(2), 100);
  EXPECT_GT(holds_with(30), 990);
}

} // namespace
} // namespace cliffless::test
