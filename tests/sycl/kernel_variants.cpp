// A kernel is compiled for the facts of one launch, and must stay right when they change.
#include "kernel_support.hpp"

#include <cstdint>
#include <limits>

namespace {

class Variants : public KernelTest {
protected:
  /// Large enough for wide accesses on a GPU and streaming stores on a CPU.
  static constexpr std::size_t count = std::size_t{1} << 22;

  template <typename T> T* ramp(std::size_t size) {
    T* data = filled<T>(size, 0);
    for (std::size_t i = 0; i < size; ++i) data[i] = static_cast<T>(i % 251);
    return data;
  }

  template <typename T> void add_one(T* to, const T* from, std::size_t size) {
    queue.parallel_for(size, [=](sycl::id<1> i) { to[i] = from[i] + 1; }).wait();
  }

  template <typename T> void follow_alignment() {
    const T* from = ramp<T>(count + 64);
    T* to = filled<T>(count + 64, 0);
    for (const auto [skip_to, skip_from] : {std::pair{0, 0}, {0, 1}, {3, 0}, {4, 8}, {0, 0}}) {
      std::fill_n(to, count + 64, 0);
      add_one(to + skip_to, from + skip_from, count);
      EXPECT_TRUE(holds(to, count + 64,
                        [&, first = skip_to, skip = skip_from](std::size_t i) {
                          return i - first < count ? (i - first + skip) % 251 + 1 : 0;
                        }))
          << skip_to << " " << skip_from;
    }
  }

  /// Divides numbers at the ends of the type, and around multiples of each divisor. The lanes have
  /// their own dividend in `own`, and share it in `shared`.
  template <typename T> void divide_by_changing_values() {
    constexpr T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
    constexpr std::size_t side = 16;
    T *numbers = filled<T>(side, 0), *own = filled<T>(side * side, 0),
      *shared = filled<T>(side * side, 0);
    for (const T divisor : {T(most - 1), T(1), T(3), T(49), T(65536), T(-1), T(-7), T(INT32_MAX),
                            T(UINT32_MAX), T(most / 2 + 1), T(least + 1), most, T(most / 3)}) {
      const auto last_multiple = [&](T limit) { return T(limit / divisor * divisor); };
      const T near[] = {T(least + 1), divisor, last_multiple(most), last_multiple(INT32_MAX)};
      for (const bool is_small : {false, true}) {
        for (std::size_t i = 0; i < side; ++i) {
          const T number = i == 0 ? most : T(std::uint64_t(near[i % 4]) + i / 4 - 2);
          numbers[i] = is_small ? number & INT32_MAX : number;
        }
        if (divisor == T(-1)) std::replace(numbers, numbers + side, least, most);
        const auto divide = [=](T number) { return number / divisor ^ ~(number % divisor); };
        queue
            .parallel_for(sycl::range(side, side),
                          [=](sycl::item<2> at) {
                            own[at.get_linear_id()] = divide(numbers[at[1]]);
                            shared[at.get_linear_id()] = divide(numbers[at[0]]);
                          })
            .wait();
        EXPECT_TRUE(holds(own, side, [&](std::size_t i) { return divide(numbers[i]); })) << divisor;
        EXPECT_TRUE(holds(shared, side * side, [&](std::size_t i) {
          return divide(numbers[i / side]);
        })) << divisor;
      }
    }
  }
};

TEST_F(Variants, ADivisorThatKeepsChangingDividesExactly) {
  divide_by_changing_values<std::int32_t>();
  divide_by_changing_values<std::uint32_t>();
  divide_by_changing_values<std::int64_t>();
  divide_by_changing_values<std::uint64_t>();
}

TEST_F(Variants, MisalignedPointersFollowAlignedOnes) {
  follow_alignment<std::uint8_t>();
  follow_alignment<float>();
}

TEST_F(Variants, AliasedPointersFollowDistinctOnes) {
  const auto launch = [&](int* to, const int* from) {
    queue
        .parallel_for(count,
                      [=](sycl::id<1> i) {
                        to[i] = from[i] + 1;
                        to[i] += from[i];
                      })
        .wait();
  };
  int* from = ramp<int>(count);
  int* to = filled(count, 0);
  launch(to, from);
  EXPECT_TRUE(holds(to, count, [](std::size_t i) { return 2 * (i % 251) + 1; }));
  launch(from, from);
  EXPECT_TRUE(holds(from, count, [](std::size_t i) { return 2 * (i % 251 + 1); }));
}

TEST_F(Variants, RowsOfAnyLengthAreWrittenWholeAndNoFurther) {
  for (const std::size_t width : {2051, 2048, 777}) {
    const std::size_t height = count / width + 1, pitch = width + 2;
    const float* in = ramp<float>((height + 2) * pitch);
    float* out = filled(height * pitch, -1.0F);
    queue
        .parallel_for(sycl::range(height, width),
                      [=](sycl::id<2> at) {
                        const std::size_t i = at[0] * pitch + at[1];
                        out[i] = in[i] + in[i + pitch + 1] + in[i + 2 * pitch + 2];
                      })
        .wait();
    EXPECT_TRUE(holds(out, height * pitch, [&](std::size_t i) {
      return i % pitch < width ? in[i] + in[i + pitch + 1] + in[i + 2 * pitch + 2] : -1;
    })) << width;
  }
}

TEST_F(Variants, AGridStrideLoopLosesNoPartOfAReduction) {
  constexpr std::size_t size = 1'000'003;
  const int* ones = filled(size, 1);
  int* totals = filled(21, 0);
  const auto each_index = [=](sycl::nd_item<1> item, const auto& visit) {
    for (std::size_t i = item.get_global_id(0); i < size; i += item.get_global_range(0)) visit(i);
  };
  const sycl::nd_range<1> range(65536, 256);
  queue.parallel_for(range, sycl::reduction(totals, sycl::plus<>()),
                     [=](sycl::nd_item<1> item, auto& sum) {
                       each_index(item, [&](std::size_t i) { sum += ones[i]; });
                     });
  queue
      .parallel_for(range, sycl::reduction(sycl::span<int, 20>(totals + 1, 20), sycl::plus<>()),
                    [=](sycl::nd_item<1> item, auto& bins) {
                      each_index(item, [&](std::size_t i) { bins[7] += ones[i]; });
                    })
      .wait();
  EXPECT_EQ(totals[0], size);
  EXPECT_EQ(totals[8], size);
}

TEST_F(Variants, ARangeAbove32BitsVisitsEachIndexOnce) {
  std::uint64_t* totals = filled<std::uint64_t>(2, 0);
  const auto visit = [&](auto range) {
    totals[0] = totals[1] = 0;
    queue
        .parallel_for(range, sycl::reduction(totals, sycl::plus<>()),
                      sycl::reduction(totals + 1, sycl::bit_xor<>()),
                      [](auto at, auto& sum, auto& parity) {
                        sum += at.get_linear_id();
                        parity ^= at.get_linear_id();
                      })
        .wait();
    // Both ranges hold one more than a multiple of four, whose parity is that multiple.
    const std::uint64_t size = range.size();
    EXPECT_EQ(totals[0], (size - 1) / 2 * size);
    EXPECT_EQ(totals[1], size - 1);
  };
  visit(sycl::range<1>((std::size_t{1} << 32) + 13));
  visit(sycl::range<2>(65'537, 32'769));
}

TEST_F(Variants, AnIndexAbove31BitsReachesItsOwnByte) {
  constexpr std::size_t size = (std::size_t{1} << 31) + 1001, edge = 4096;
  auto* bytes = sycl::malloc_device<std::uint8_t>(size, queue);
  if (!bytes) GTEST_SKIP() << "the device has too little memory";
  queue.memset(bytes, 0, size);
  queue.parallel_for(size, [=](sycl::id<1> i) { bytes[i] += 1 + (i[0] >> 31); });
  std::uint64_t* sum = filled<std::uint64_t>(1, 0);
  queue.parallel_for(sycl::range(size), sycl::reduction(sum, sycl::plus<>()),
                     [=](sycl::id<1> i, auto& total) { total += bytes[i]; });
  std::vector<std::uint8_t> last(edge);
  queue.copy(bytes + size - edge, last.data(), edge).wait();
  sycl::free(bytes, queue);
  EXPECT_EQ(*sum, size + 1001);
  EXPECT_TRUE(holds(last.data(), edge, [](std::size_t i) { return i < edge - 1001 ? 1 : 2; }));
}

TEST_F(Variants, AFloatThatIsTooLargeForAByteWrapsAsOnTheHost) {
  constexpr int size = 1001;
  auto* bytes = filled<unsigned char>(size, 0);
  const float* half = filled(size, 0.5F);
  queue.parallel_for(sycl::range(size), [=](int i) { bytes[i] = i + half[i]; }).wait();
  EXPECT_TRUE(holds(bytes, size, [](int i) { return i % 256; }));
}

} // namespace
