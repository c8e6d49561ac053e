#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

/// A test whose body runs in a new process, which must end as `ending` says. It is for what cannot
/// be undone, and for what must come before the first allocation.
#define TEST_ENDING(suite, name, ending, message)                                                  \
  void body_of_##name();                                                                           \
  TEST(suite, name) {                                                                              \
    GTEST_FLAG_SET(death_test_style, "threadsafe");                                                \
    EXPECT_EXIT((body_of_##name(), std::exit(testing::Test::HasFailure())), ending, message);      \
  }                                                                                                \
  void body_of_##name()

#define TEST_IN_FRESH_PROCESS(suite, name) TEST_ENDING(suite, name, testing::ExitedWithCode(0), "")
