// Parts of the C++ library that throw, or compute with long double.
#include "kernel_support.hpp"

#include <array>
#include <optional>
#include <random>
#include <variant>

namespace {

class StandardLibrary : public KernelTest {
protected:
  static constexpr unsigned count = 300;

  /// The third number from each seed, and the largest relative difference from the host's.
  template <typename Engine, typename Distribution> double difference(Distribution distribution) {
    const auto draw = [=](unsigned seed) {
      Engine engine(seed * 7919 + 1);
      Distribution own = distribution;
      own(engine), own(engine);
      return own(engine);
    };
    auto* out = filled(count, typename Distribution::result_type());
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = draw(unsigned(i)); }).wait();
    double largest = 0;
    for (unsigned i = 0; i < count; ++i)
      if (out[i] != draw(i)) largest = std::max(largest, std::abs(double(out[i]) / draw(i) - 1));
    return largest;
  }
};

TEST_F(StandardLibrary, AThrowThatIsNotReachedDoesNothing) {
  const auto work = [](int i) {
    const std::array<int, 3> table{i, 2 * i, 5};
    const std::optional<int> some = i >= 0 ? std::optional(i) : std::nullopt;
    std::variant<int, float> number = 1.5F;
    if (i < int(count)) number = i;
    if (i > int(count)) throw std::out_of_range("item " + std::to_string(i));
    return table.at(i % 3) + some.value() + std::get<int>(number);
  };
  int* out = filled(count, 0);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = work(int(i)); }).wait();
  EXPECT_TRUE(holds(out, count, [&](std::size_t i) { return work(int(i)); }));
}

TEST_F(StandardLibrary, UniformIntegersAreTheHosts) {
  EXPECT_EQ(difference<std::mt19937>(std::uniform_int_distribution<int>(1, 6)), 0);
  // The range is wider than the engine's, which takes a recursive call.
  EXPECT_EQ(difference<std::minstd_rand>(std::uniform_int_distribution<long>(1, 1L << 50)), 0);
}

TEST_F(StandardLibrary, UniformRealsHaveTheHostsBits) {
  EXPECT_EQ(difference<std::minstd_rand>(std::uniform_real_distribution<float>(0.1F, 7.3F)), 0);
  if (!queue.get_device().has(sycl::aspect::fp64)) return;
  EXPECT_EQ(difference<std::minstd_rand>(std::uniform_real_distribution<double>(0.1, 7.3)), 0);
}

TEST_F(StandardLibrary, OtherDistributionsDifferOnlyAsTheirMathFunctionsDo) {
  if (!queue.get_device().has(sycl::aspect::fp64)) GTEST_SKIP();
  EXPECT_LT(difference<std::minstd_rand>(std::normal_distribution<double>(10, 1)), 1e-14);
  EXPECT_EQ(difference<std::minstd_rand>(std::geometric_distribution<int>(0.1)), 0);
}

} // namespace
