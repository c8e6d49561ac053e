// Sums and histograms with an atomic update for each element, or as reductions over spans, each
// beside what a tuning guide recommends.
// Usage: atomics [count=16777216]
#include "twins.hpp"

namespace {

using sycl::id, sycl::nd_item, sycl::nd_range, sycl::range;

template <sycl::memory_scope Scope = sycl::memory_scope::device, typename T>
auto relaxed(T& value) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>(value);
}

// As `compare`, for work that adds to its results.
template <typename T, typename Plain, typename Tuned>
void compare_from_zero(sycl::queue& queue, const std::string& name, std::size_t count, Plain plain,
                       Tuned tuned, double tolerance = 0) {
  const auto from_zero = [&](auto work) {
    return [&, work](T* out) { queue.fill(out, T(0), count), work(out); };
  };
  compare<T>(queue, "atomics." + name, count, from_zero(plain), from_zero(tuned), tolerance);
}

void variables(sycl::queue& queue, std::size_t count) {
  const DeviceArray<std::uint8_t> bytes(queue, count, [](std::size_t i) { return 256 * noise(i); });
  const DeviceArray<float> reals(queue, count, [](std::size_t i) { return noise(i); });
  const auto reduce = [&](const auto* in, auto operation) {
    return [&, in, operation](auto* out) {
      queue.parallel_for(range(count), sycl::reduction(out, operation),
                         [=](id<1> i, auto& total) { total.combine(in[i]); });
    };
  };
  compare_from_zero<double>(
      queue, "sum", 1,
      [&](double* sum) {
        queue.parallel_for(count, [=, in = bytes.data](id<1> i) { relaxed(*sum) += in[i]; });
      },
      reduce(bytes.data, sycl::plus<>()));
  compare_from_zero<float>(
      queue, "guarded_maximum", 1,
      [&](float* most) {
        queue.parallel_for(nd_range<1>(count + 256, 256), [=, in = reals.data](nd_item<1> item) {
          if (const int i = item.get_global_id(0); i < int(count)) relaxed(*most).fetch_max(in[i]);
        });
      },
      reduce(reals.data, sycl::maximum<>()));

  constexpr std::size_t columns = 2048, size = 128;
  compare_from_zero<float>(
      queue, "row_sums", count / columns,
      [&](float* sums) {
        queue.parallel_for(range(count / columns, columns), [=, in = reals.data](sycl::item<2> at) {
          relaxed(sums[at[0]]) += in[at.get_linear_id()];
        });
      },
      [&](float* sums) {
        queue.parallel_for(nd_range<1>(count / columns * size, size),
                           [=, in = reals.data](nd_item<1> item) {
                             float sum = 0;
                             for (std::size_t x = item.get_local_id(0); x < columns; x += size)
                               sum += in[item.get_group(0) * columns + x];
                             sum = reduce_over_group(item.get_group(), sum, sycl::plus<>());
                             if (item.get_group().leader()) sums[item.get_group(0)] = sum;
                           });
      },
      1e-4);
}

template <typename T, typename Key, std::size_t Bins>
void histograms(sycl::queue& queue, std::size_t count, const std::string& name) {
  const DeviceArray<Key> keys(queue, count, [](std::size_t i) { return Bins * noise(i); });
  const Key* in = keys.data;
  const auto in_local_memory = [&](T* bins) {
    constexpr std::size_t size = 256, rounds = 128;
    queue.submit([&](sycl::handler& commands) {
      const sycl::local_accessor<T> own(Bins, commands);
      commands.parallel_for(nd_range<1>(count / rounds, size), [=](nd_item<1> item) {
        const std::size_t first = item.get_local_id(0), start = item.get_group(0) * size * rounds;
        for (std::size_t k = first; k < Bins; k += size) own[k] = 0;
        group_barrier(item.get_group());
        for (std::size_t i = first; i < size * rounds; i += size)
          relaxed<sycl::memory_scope::work_group>(own[in[start + i]]) += 1;
        group_barrier(item.get_group());
        for (std::size_t k = first; k < Bins; k += size) relaxed(bins[k]) += own[k];
      });
    });
  };
  compare_from_zero<T>(
      queue, "histogram_" + name, Bins,
      [&](T* bins) { queue.parallel_for(count, [=](id<1> i) { relaxed(bins[in[i]]) += 1; }); },
      in_local_memory);
  compare_from_zero<T>(
      queue, "span_" + name, Bins,
      [&](T* bins) {
        queue.parallel_for(range(count),
                           sycl::reduction(sycl::span<T, Bins>(bins, Bins), sycl::plus<>()),
                           [=](id<1> i, auto& totals) { totals[in[i]] += 1; });
      },
      in_local_memory);
}

} // namespace

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, 1 << 24);
  sycl::queue queue{sycl::property::queue::in_order()};
  variables(queue, count);
  histograms<unsigned, std::uint8_t, 256>(queue, count, "256");
  histograms<int, int, 4096>(queue, count, "4096");
  histograms<float, int, 100>(queue, count, "floats");
}
