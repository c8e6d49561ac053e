// The one part of the tool that is a SYCL program, and is compiled by cliffless++.
#include "tools/explain/peak_rates.hpp"

#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <memory>

namespace cliffless::explain {
namespace {

constexpr std::uint64_t min_bytes = 128 << 20, max_bytes = 1 << 30;
constexpr int tries = 4;

template <typename Launch> double best_seconds(Launch launch) {
  using Clock = std::chrono::steady_clock;
  launch().wait();
  Clock::duration best = Clock::duration::max();
  for (int i = 0; i < tries; ++i) {
    const Clock::time_point start = Clock::now();
    launch().wait();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

/// Devices differ in which of these they do best.
double measure_bandwidth(sycl::queue& queue, float* data, std::size_t count) {
  const std::size_t half = count / 2;
  const double bytes = double(count) * sizeof(float);
  const double update =
      best_seconds([&] { return queue.parallel_for(count, [=](sycl::id<1> i) { data[i] += 1; }); });
  const double copy = best_seconds([&] { return queue.copy(data, data + half, half); });
  const double read = best_seconds([&] {
    return queue.parallel_for(count, sycl::reduction(data + count, sycl::plus<>()),
                              [=](sycl::id<1> i, auto& sum) { sum += data[i]; });
  });
  return std::max({2 * bytes / update, bytes / copy, bytes / read});
}

double measure_arithmetic(sycl::queue& queue, float* data, std::size_t count) {
  constexpr int rounds = 2048, chains = 3;
  const double seconds = best_seconds([&] {
    return queue.parallel_for(count, [=](sycl::id<1> i) {
      float a = data[i], b = a + 1, c = a + 2;
      for (int round = 0; round < rounds; ++round) {
        a = a * 0.5f + 1;
        b = b * 0.5f + 1;
        c = c * 0.5f + 1;
      }
      data[i] = a + b + c;
    });
  });
  return 2.0 * chains * rounds * double(count) / seconds;
}

PeakRates measure(const sycl::device& device, std::uint64_t cache_bytes) {
  namespace info = sycl::info::device;
  sycl::queue queue(device);
  const std::uint64_t bytes =
      std::min(device.is_gpu() ? max_bytes : std::clamp(6 * cache_bytes, min_bytes, max_bytes),
               device.get_info<info::global_mem_size>() / 8);
  const std::size_t count = bytes / 4096 * 4096 / sizeof(float);
  const auto release = [&](float* data) { sycl::free(data, queue); };
  const std::unique_ptr<float, decltype(release)> data(sycl::malloc_device<float>(count + 1, queue),
                                                       release);
  if (!data) throw std::bad_alloc();
  queue.fill(data.get(), 0.0f, count + 1).wait();
  const std::size_t workers = std::size_t{device.get_info<info::max_compute_units>()} << 14;
  return {measure_bandwidth(queue, data.get(), count),
          measure_arithmetic(queue, data.get(), std::min(workers, count))};
}

} // namespace

std::optional<PeakRates> measure_peak_rates(const std::string& device_name,
                                            std::uint64_t cache_bytes) try {
  for (const sycl::device& device : sycl::device::get_devices())
    if (device.get_info<sycl::info::device::name>() == device_name)
      return measure(device, cache_bytes);
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

} // namespace cliffless::explain
