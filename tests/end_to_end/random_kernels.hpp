// Runs the kernels that random_kernels.py writes, on the default device and on the host.
#pragma once

#include "random_groups.hpp"

#include <cstdint>
#include <random>

struct Arguments {
  const unsigned* words;
  const std::uint8_t* bytes;
  const std::uint64_t* longs;
  unsigned* out;
  std::uint8_t* flags;
  unsigned* tallies;
  int n, k, total;
};

constexpr unsigned tally_count = 6000;

inline auto relaxed(unsigned& tally) {
  return sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::device>(tally);
}

enum class Launch { range, reduction, guarded_nd_range, groups };

class Checker {
public:
  Checker() {
    for (std::size_t i = 0; i < words_.size(); ++i)
      words_[i] = random_(), bytes_[i] = random_(), longs_[i] = random_();
  }

  template <typename Kernel> void check(int seed) {
    check(seed, Kernel::launch, Kernel::sub_group_size, run_on_host<Kernel>, run_on_device<Kernel>);
  }

  int report() const {
    std::printf("%d kernels checked, %d differ from the host\n", checked_, failures_);
    return failures_ == 0 && checked_ > 0 ? 0 : 1;
  }

private:
  /// One launch. Each work-item's result goes to `values`, or is added to its first element.
  struct Run {
    Arguments arguments;
    unsigned* values;
    int rows;
    sycl::range<2> group;
  };

  template <typename T>
  using Shared = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;
  template <typename T> Shared<T> shared(std::size_t count) {
    return Shared<T>(count, typename Shared<T>::allocator_type(queue_));
  }

  static void for_each_group(const Run& run, int sub_group_size,
                             const std::function<unsigned(int, int, const HostGroup&)>& item) {
    const int height = run.group[0], width = run.group[1], n = run.arguments.n;
    HostGroup group(height * width, sub_group_size);
    for (int id = 0; id < run.arguments.total / (height * width); ++id)
      group.run(id, [&] {
        const int x = id % (n / width) * width + group.place() % width,
                  y = id / (n / width) * height + group.place() / width;
        run.values[y * n + x] = item(x, y, group);
      });
  }

  template <typename Kernel> static void run_on_host(const Run& run) {
    const Kernel kernel{run.arguments};
    if constexpr (Kernel::launch == Launch::groups)
      for_each_group(run, Kernel::sub_group_size, kernel);
    else
      for (int at = 0; at < kernel.total; ++at)
        run.values[Kernel::launch == Launch::reduction ? 0 : at] +=
            kernel(at % kernel.n, at / kernel.n);
  }

  template <typename Kernel> static void run_on_device(sycl::handler& commands, const Run& run) {
    const Kernel kernel{run.arguments};
    unsigned* values = run.values;
    const sycl::range<2> range(run.rows, kernel.n);
    if constexpr (Kernel::launch == Launch::range) {
      commands.parallel_for(
          range, [=](sycl::id<2> at) { values[at[0] * kernel.n + at[1]] = kernel(at[1], at[0]); });
    } else if constexpr (Kernel::launch == Launch::reduction) {
      commands.parallel_for(range, sycl::reduction(values, sycl::plus<>()),
                            [=](sycl::id<2> at, auto& sum) { sum += kernel(at[1], at[0]); });
    } else if constexpr (Kernel::launch == Launch::guarded_nd_range) {
      const std::size_t size = run.group.size();
      commands.parallel_for(
          sycl::nd_range<1>((kernel.total + size) / size * size, size), [=](sycl::nd_item<1> item) {
            const int at = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
            if (at < kernel.total) values[at] = kernel(at % kernel.n, at / kernel.n);
          });
    } else {
      const sycl::local_accessor<unsigned> memory(run.group.size(), commands);
      commands.parallel_for(
          sycl::nd_range<2>(range, run.group),
          [=](sycl::nd_item<2> item) [[sycl::reqd_sub_group_size(Kernel::sub_group_size)]] {
            values[item.get_global_linear_id()] =
                kernel(item.get_global_id(1), item.get_global_id(0), DeviceGroup{item, memory});
          });
    }
  }

  int pick(int low, int high) { return low + random_() % (high - low + 1); }

  Run random_shape(Launch launch) {
    const int width = pick(0, 1) ? 1 << pick(2, 7) : pick(1, 50), height = pick(1, 4);
    int n = pick(0, 1) ? 16 * pick(1, 40) : pick(5, 700), rows = pick(1, 9);
    if (launch == Launch::groups) n = width * pick(5, 7), rows = height * pick(1, 2);
    // Some optimisations are for large launches only, which are slow to check.
    else if (pick(0, queue_.get_device().is_gpu() ? 1 : 5) == 0)
      rows = capacity / n;
    return {{words_.data(), bytes_.data(), longs_.data(), nullptr, nullptr, nullptr, n, pick(1, 4),
             n * rows},
            nullptr,
            rows,
            sycl::range<2>(height, width)};
  }

  void check(int seed, Launch launch, std::size_t sub_group_size, void (*on_host)(const Run&),
             void (*on_device)(sycl::handler&, const Run&)) {
    const auto sizes = queue_.get_device().get_info<sycl::info::device::sub_group_sizes>();
    if (launch == Launch::groups && std::count(sizes.begin(), sizes.end(), sub_group_size) == 0)
      return;
    random_.seed(seed);
    ++checked_;
    // A second shape gets a variant that knows less.
    for (int round = pick(0, 3) == 0 ? 2 : 1; round > 0; --round) {
      const Run shape = random_shape(launch);
      const auto results_of = [&](const std::function<void(const Run&)>& execute) {
        const int total = shape.arguments.total;
        std::tuple results(shared<unsigned>(total), shared<unsigned>(4 * total),
                           shared<std::uint8_t>(2 * total), shared<unsigned>(tally_count));
        Run run = shape;
        run.values = std::get<0>(results).data();
        run.arguments.out = std::get<1>(results).data();
        run.arguments.flags = std::get<2>(results).data();
        run.arguments.tallies = std::get<3>(results).data();
        execute(run);
        return results;
      };
      const auto submit = [&](const Run& run) {
        queue_.submit([&](sycl::handler& commands) { on_device(commands, run); }).wait_and_throw();
      };
      try {
        if (results_of(on_host) == results_of(submit)) continue;
        std::printf("seed %d differs with %d x %d work-items\n", seed, shape.rows,
                    shape.arguments.n);
      } catch (const sycl::exception& error) {
        std::printf("seed %d fails: %s\n", seed, error.what());
      }
      ++failures_;
      return;
    }
  }

  static constexpr std::size_t capacity = 270'000;

  sycl::queue queue_;
  std::mt19937_64 random_{1}; // NOLINT(bugprone-random-generator-seed): runs must repeat.
  Shared<unsigned> words_ = shared<unsigned>(7 * capacity);
  Shared<std::uint8_t> bytes_ = shared<std::uint8_t>(7 * capacity);
  Shared<std::uint64_t> longs_ = shared<std::uint64_t>(7 * capacity);
  int checked_ = 0, failures_ = 0;
};
