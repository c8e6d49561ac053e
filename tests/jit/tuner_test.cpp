// The choice among a variant's forms, with made-up durations.
#include "jit/tuner.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>
#include <map>
#include <random>
#include <utility>

namespace cliffless::test {
namespace {

using enum Alternative;
using Verdict = Comparison::Verdict;

constexpr double millisecond = 1e6;

Alternatives set_of(std::initializer_list<Alternative> members) {
  Alternatives set;
  for (const Alternative member : members) set.insert(member);
  return set;
}

/// `work` gives the time that the incumbent would take for each launch, by its number.
Verdict compare(double ratio, const std::function<double(unsigned)>& work) {
  Comparison comparison;
  for (unsigned launch = 0; launch < 48; ++launch) {
    const double factor = comparison.wants_challenger() ? ratio : 1;
    if (const Verdict verdict = comparison.add(std::uint64_t(millisecond * factor * work(launch)));
        verdict != Verdict::open)
      return verdict;
  }
  ADD_FAILURE() << "twelve rounds gave no verdict";
  return Verdict::open;
}

/// Of 1000 comparisons, in which launches vary by about 10% and one in 20 takes five times as long.
int wins_under_noise(double ratio) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable.
  const auto noise = [&](unsigned) {
    return (0.9 + double(random() % 200) / 1000) * (random() % 20 == 0 ? 5 : 1);
  };
  int wins = 0;
  for (int i = 0; i < 1000; ++i) wins += compare(ratio, noise) == Verdict::challenger;
  return wins;
}

TEST(Comparison, OnlyAClearGainWins) {
  const auto steady = [](unsigned) { return 1.0; };
  EXPECT_EQ(compare(0.95, steady), Verdict::challenger);
  EXPECT_EQ(compare(0.99, steady), Verdict::incumbent);
  EXPECT_EQ(compare(1.5, steady), Verdict::incumbent);
}

TEST(Comparison, NoiseSeldomHidesAGainAndDoesNotMakeOne) {
  EXPECT_GT(wins_under_noise(0.75), 950);
  EXPECT_LT(wins_under_noise(1), 10);
  EXPECT_EQ(wins_under_noise(1.1), 0);
}

TEST(Comparison, NoTrendOrPeriodLetsASlowerFormWin) {
  for (const double growth : {0.8, 1.25})
    EXPECT_EQ(compare(1.1, [&](unsigned launch) { return std::pow(growth, launch); }),
              Verdict::incumbent);
  for (unsigned period = 2; period <= 10; ++period)
    for (unsigned heavy = 0; heavy < 1U << period; ++heavy)
      ASSERT_EQ(compare(1.1, [&](unsigned launch) { return heavy >> launch % period & 1 ? 4 : 1; }),
                Verdict::incumbent)
          << period << " " << heavy;
}

/// It takes `slowdown` times as long as the cost model's form.
struct FakeForm : Executable {
  FakeForm(Alternatives taken, Alternatives open, double slowdown)
      : Executable({.alternatives = open}), taken(taken), slowdown(slowdown) {}

  const Alternatives taken;
  const double slowdown;
};

class Tuning : public testing::Test {
protected:
  static constexpr std::uint64_t build_ns = 30'000'000;

  /// Each alternative multiplies the time. One with a factor of zero cannot be built.
  void start(std::map<Alternative, double> with) {
    factors = std::move(with);
    for (const auto& [alternative, factor] : factors) open.insert(alternative);
    tuner.emplace(Tuner::Form{&forms.emplace_back(Alternatives(), open, 1), build_ns},
                  TuningProgress{{}, open}, std::make_unique<Builder>(*this));
  }

  /// Returns the time of them all, as a multiple of the cost model's.
  double launch(unsigned count, double nanoseconds = millisecond, std::uint64_t items = 1000) {
    double total = 0;
    for (unsigned i = 0; i < count; ++i) {
      choice = tuner->choose(items);
      total += form().slowdown;
      if (choice.is_timed) tuner->report(std::uint64_t(nanoseconds * form().slowdown));
      if (job && runs_jobs) std::exchange(job, nullptr)();
    }
    return total / count;
  }

  const FakeForm& form() const { return static_cast<const FakeForm&>(*choice.form); }

  struct Builder final : Tuner::Builder {
    explicit Builder(Tuning& test) : test(test) {}

    bool post(std::function<void()> job) noexcept override {
      EXPECT_FALSE(test.job);
      if (test.has_threads) test.job = std::move(job);
      return test.has_threads;
    }

    Tuner::Form build(Alternatives taken) noexcept override {
      double slowdown = 1;
      for (const auto& [alternative, factor] : test.factors)
        if (taken.contains(alternative)) slowdown *= factor;
      if (slowdown == 0) return {};
      Alternatives open = test.open;
      if (taken.contains(more_lanes)) open.erase(fewer_lanes);
      return {&test.forms.emplace_back(taken, open, slowdown), build_ns};
    }

    void conclude(const Tuner::Outcome& outcome) noexcept override {
      test.outcomes.push_back(outcome);
    }

    Tuning& test;
  };

  std::map<Alternative, double> factors;
  Alternatives open;
  std::deque<FakeForm> forms;
  std::vector<Tuner::Outcome> outcomes;
  std::function<void()> job;
  bool runs_jobs = true, has_threads = true;
  std::optional<Tuner> tuner;
  FormSelector::Choice choice{};
};

TEST_F(Tuning, KeepsEachAlternativeThatGainsAndThenStopsTiming) {
  start({{cached_stores, 0.8}, {more_lanes, 0.9}, {fewer_lanes, 0.5}, {scalar, 4}, {untiled, 0.7}});
  launch(5000);
  EXPECT_EQ(form().taken, set_of({cached_stores, more_lanes, untiled}));
  EXPECT_FALSE(choice.is_timed);
  ASSERT_EQ(outcomes.size(), 4U);
  EXPECT_NEAR(outcomes.front().ratio.value_or(0), 0.8, 0.001);
  EXPECT_EQ(outcomes.back().progress.taken, form().taken);
  EXPECT_TRUE(outcomes.back().progress.untried.empty());
}

TEST_F(Tuning, AShortProgramBuildsNothing) {
  start({{cached_stores, 0.5}});
  launch(400);
  EXPECT_EQ(forms.size(), 1U);
}

TEST_F(Tuning, AFewLongLaunchesRiskNothing) {
  start({{cached_stores, 0.5}});
  launch(30, 1000 * millisecond);
  EXPECT_EQ(forms.size(), 1U);
}

TEST_F(Tuning, BriefLaunchesAreSoonLeftAlone) {
  start({{cached_stores, 0.5}});
  launch(Tuner::most_short_launches + 1, Tuner::shortest_ns / 2.0);
  EXPECT_FALSE(choice.is_timed);
  EXPECT_EQ(forms.size(), 1U);
}

TEST_F(Tuning, SlowerFormsNeverCostMoreThanAFewPercent) {
  start({{cached_stores, 1.2}, {more_lanes, 2}, {unsplit, 2.9}, {scalar, 4}, {untiled, 8}});
  double total = 0;
  for (int launches = 1; launches < 3000; ++launches) {
    total += launch(1, 100 * millisecond);
    ASSERT_LT(total / launches, 1.04) << launches;
  }
  EXPECT_EQ(outcomes.size(), 5U);
  EXPECT_TRUE(form().taken.empty());
}

TEST_F(Tuning, LaunchesDoNotWaitForABuild) {
  start({{cached_stores, 0.5}});
  runs_jobs = false;
  EXPECT_EQ(launch(2000), 1);
  runs_jobs = true;
  launch(100);
  EXPECT_EQ(form().taken, set_of({cached_stores}));
}

TEST_F(Tuning, AFormThatCannotBeBuiltIsPassedOver) {
  start({{cached_stores, 0}, {more_lanes, 0.5}});
  launch(1000);
  EXPECT_EQ(form().taken, set_of({more_lanes}));
  EXPECT_EQ(outcomes.at(0).ratio, std::nullopt);
}

TEST_F(Tuning, WithoutAThreadTheSearchEnds) {
  has_threads = false;
  start({{cached_stores, 0.5}});
  EXPECT_EQ(launch(1000), 1);
  EXPECT_FALSE(choice.is_timed);
}

TEST_F(Tuning, OnlyLaunchesOfOneSizeAreCompared) {
  start({{cached_stores, 0.5}});
  while (forms.size() == 1) launch(1);
  EXPECT_EQ(launch(1000, millisecond, 2000), 1);
  launch(100);
  EXPECT_EQ(form().taken, set_of({cached_stores}));
}

TEST_F(Tuning, OfLaunchesThatOverlapOnlyOneIsTimed) {
  start({{cached_stores, 0.5}});
  EXPECT_TRUE(tuner->choose(1000).is_timed);
  EXPECT_FALSE(tuner->choose(1000).is_timed);
  tuner->report(1'000'000);
  EXPECT_TRUE(tuner->choose(1000).is_timed);
}

} // namespace
} // namespace cliffless::test
