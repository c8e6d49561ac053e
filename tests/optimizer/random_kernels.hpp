// Runs the kernels that random_kernels.py writes, on the default device and on the host.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <random>

struct Arguments {
  const unsigned* words;
  const std::uint8_t* bytes;
  const std::uint64_t* longs;
  unsigned* out;
  std::uint8_t* flags;
  int n, k, total;
};

enum class Launch { range, reduction, guarded_nd_range };

class Checker {
public:
  Checker() {
    std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): runs must repeat.
    for (std::size_t i = 0; i < 7 * capacity; ++i)
      words_[i] = random(), bytes_[i] = random(), longs_[i] = random();
  }

  /// The first shape gets a variant of its own, and the others a general one.
  template <typename Kernel, Launch How> void check(int seed) {
    const std::array<int, 2> shapes[] = {{1024, 256}, {1003, 263}, {37, 5}, {640, 420}};
    for (int round = 0; round < 3; ++round) {
      const auto [columns, rows] = shapes[(seed + round) % 4];
      // A GPU widens only large launches, which would be slow to check elsewhere.
      if (agrees<Kernel, How>(columns, queue_.get_device().is_gpu() ? rows : rows % 7 + 4, round + 2)) continue;
      std::printf("seed %d differs from the host with %d columns\n", seed, columns);
      ++failures_;
    }
  }

  int status() const { return failures_ == 0 ? 0 : 1; }

private:
  static constexpr std::size_t capacity = 270'000;

  template <typename T> using Shared = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;
  template <typename T> Shared<T> shared(std::size_t count) { return Shared<T>(count, typename Shared<T>::allocator_type(queue_)); }

  struct Results {
    Shared<unsigned> out, values, sum;
    Shared<std::uint8_t> flags;
  };

  template <typename Kernel, Launch How> bool agrees(int n, int rows, int k) {
    const int total = n * rows;
    const auto fresh = [&] {
      return Results{shared<unsigned>(4 * total), shared<unsigned>(total), shared<unsigned>(1), shared<std::uint8_t>(2 * total)};
    };
    const auto kernel_for = [&](Results& results) {
      return Kernel{{words_.data(), bytes_.data(), longs_.data(), results.out.data(), results.flags.data(), n, k, total}};
    };
    Results expected = fresh(), actual = fresh();
    for (int at = 0; at < total; ++at) {
      const unsigned value = kernel_for(expected)(at % n, at / n);
      (How == Launch::reduction ? expected.sum[0] : expected.values[at]) += value;
    }

    const Kernel kernel = kernel_for(actual);
    unsigned* values = actual.values.data();
    const sycl::range<2> range(rows, n);
    if constexpr (How == Launch::range)
      queue_.parallel_for(range, [=](sycl::id<2> at) { values[at[0] * n + at[1]] = kernel(at[1], at[0]); });
    else if constexpr (How == Launch::reduction)
      queue_.parallel_for(range, sycl::reduction(actual.sum.data(), sycl::plus<>()),
                          [=](sycl::id<2> at, auto& sum) { sum += kernel(at[1], at[0]); });
    else
      queue_.parallel_for(sycl::nd_range<1>((total + 95) / 96 * 96, 96), [=](sycl::nd_item<1> item) {
        const int at = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
        if (at < total) values[at] = kernel(at % n, at / n);
      });
    queue_.wait_and_throw();
    return actual.out == expected.out && actual.values == expected.values && actual.sum == expected.sum && actual.flags == expected.flags;
  }

  sycl::queue queue_;
  Shared<unsigned> words_ = shared<unsigned>(7 * capacity);
  Shared<std::uint8_t> bytes_ = shared<std::uint8_t>(7 * capacity);
  Shared<std::uint64_t> longs_ = shared<std::uint64_t>(7 * capacity);
  int failures_ = 0;
};
