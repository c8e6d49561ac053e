// Both ends of the log to which kernels print. The kernels' end is compiled for the host.
#include "devices/hip/output_log.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <thread>

using namespace cliffless;
using std::uint64_t;

extern "C" int cliffless_print(amdgpu_abi::Log* log, uint64_t* end, uint64_t limit,
                               const char* format, const uint64_t* values, unsigned count,
                               unsigned is_error);

namespace {

uint64_t word(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t word(const char* value) { return std::bit_cast<uint64_t>(value); }
uint64_t word(std::integral auto value) { return std::make_unsigned_t<decltype(value)>(value); }

class KernelOutput : public testing::Test {
protected:
  int print(const char* format, auto... values) {
    const std::vector<uint64_t> words = {word(values)...};
    return cliffless_print(launch_.log, launch_.end, launch_.limit, format, words.data(),
                           words.size(), false);
  }

  /// What reaches either file once the kernel is done. A new launch follows.
  std::string wait() {
    char* text = nullptr;
    std::size_t size = 0;
    std::FILE* file = open_memstream(&text, &size);
    log_.flush(file, file);
    std::fclose(file);
    launch_ = log_.parameter();
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    return {text, size};
  }

  void expect_as_on_the_host(const char* format, auto... values) {
    std::array<char, 200> expected{};
    std::snprintf(expected.data(), expected.size(), format, values...);
    EXPECT_EQ(print(format, values...), 0);
    EXPECT_EQ(wait(), expected.data());
  }

  const std::unique_ptr<amdgpu_abi::Log> memory_ = std::make_unique<amdgpu_abi::Log>();
  uint64_t counter_ = 0;
  hip::OutputLog log_{memory_.get(), &counter_};
  amdgpu_abi::Output launch_ = log_.parameter();
};

TEST_F(KernelOutput, IsFormattedAsOnTheHost) {
  expect_as_on_the_host("%d %5u|%-4x|%hhd %c 100%%", -1, 7U, 255, 300, int{'c'});
  expect_as_on_the_host("%ld %zu %lld", -(1L << 40), SIZE_MAX, -1LL);
  expect_as_on_the_host("%.3f %le %*.*g %a", 1.5, -0.0, 12, 2, 1e300, 0.1);
  expect_as_on_the_host("%s|%8s|%-*s|%s%p", "one", "", -6, "two", "three", "four");
}

TEST_F(KernelOutput, ReadsNoMoreOfAStringThanItsPrecision) {
  const std::string unending(amdgpu_abi::largest_record, 'a');
  expect_as_on_the_host("%.2s %.*s %.s %.*s", unending.c_str(), 3, unending.c_str(),
                        unending.c_str(), -1, "all");
}

TEST_F(KernelOutput, ShowsWhatItCannotFormat) {
  print("%s %n %d %d", static_cast<const char*>(nullptr), 8, 1);
  print(" %");
  EXPECT_EQ(wait(), "(null) %n 1 %d %");
}

TEST_F(KernelOutput, SaysWhenACallIsTooLong) {
  EXPECT_EQ(print("%s", std::string(amdgpu_abi::largest_record, 'a').c_str()), -1);
  print("next\n");
  EXPECT_TRUE(wait().starts_with("next\ncliffless: some of a kernel's output was dropped"));
}

TEST_F(KernelOutput, KeepsWholeLinesWhenThreadsFillItAndThenStartsAnew) {
  const std::string line = std::string(1000, 'a') + "\n";
  for (int round = 0; round < 3; ++round) {
    std::atomic<std::size_t> kept = 0;
    const auto fill = [&] {
      for (int i = 0; i < 400; ++i) kept += print("%s", line.c_str()) == 0;
    };
    std::ignore = std::array{std::jthread(fill), std::jthread(fill), std::jthread(fill)};
    ASSERT_GT(kept, 1000U);
    std::string expected;
    for (std::size_t i = 0; i < kept; ++i) expected += line;
    EXPECT_TRUE(wait().starts_with(expected + "cliffless: some"));
  }
  expect_as_on_the_host("%d", 1);
}

} // namespace
