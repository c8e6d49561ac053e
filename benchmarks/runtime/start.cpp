// An application's first step, which meets 48 kernels for the first time, beside its later steps.
// Run it with empty caches.
#include "../cliffs/measure.hpp"

#include <sycl/sycl.hpp>

#include <cmath>
#include <utility>

namespace {

constexpr int width = 256, height = 256, kernels = 48;
constexpr std::size_t count = std::size_t{width} * height;

// A different mix of neighbours, branches and math for each number.
template <int Number> float mix(const float* in, int y, int x, int rows) {
  const auto at = [=](int dy, int dx) {
    return in[sycl::clamp(y + dy, 0, rows - 1) * width + sycl::clamp(x + dx, 0, width - 1)];
  };
  float sum = 0;
  for (int d = -Number % 3; d <= Number % 3; ++d) sum += at(d, 0) + at(0, d);
  if constexpr (Number % 4 == 1) sum = sycl::exp(-sum * sum);
  if constexpr (Number % 4 == 2) sum = sum > 1 ? sycl::log(sum) : sycl::sin(sum);
  if constexpr (Number % 4 == 3) sum = sycl::sqrt(sum * sum + 1);
  return sum / (Number + 8);
}

template <int Number> void launch(sycl::queue& queue, const float* in, float* out, int rows) {
  const sycl::range<2> all(rows, width);
  if constexpr (Number % 6 == 5) {
    queue.parallel_for(sycl::nd_range<2>(all, {1, width}), [=](sycl::nd_item<2> item) {
      const int y = item.get_global_id(0), x = item.get_global_id(1);
      const float own = mix<Number>(in, y, x, rows);
      out[y * width + x] +=
          sycl::inclusive_scan_over_group(item.get_group(), own, sycl::maximum<>());
    });
  } else {
    queue.parallel_for(all, [=](sycl::id<2> at) {
      out[at[0] * width + at[1]] += mix<Number>(in, at[0], at[1], rows);
    });
  }
}

template <int... Numbers> void run(std::integer_sequence<int, Numbers...>) {
  std::vector<float> source(count), got(count);
  for (std::size_t i = 0; i < count; ++i) source[i] = noise(i);
  sycl::queue queue{sycl::property::queue::in_order()};
  float* in = sycl::malloc_device<float>(count, queue);
  float* out = sycl::malloc_device<float>(count, queue);
  queue.copy(source.data(), in, count).wait();

  const auto step = [&] {
    queue.memset(out, 0, count * sizeof(float));
    (launch<Numbers>(queue, in, out, height), ...);
    queue.wait();
  };
  const double first = milliseconds(step);
  report("start.first", first, {first});
  measure("start.later", 15, step);

  // In the first column, a scan gives a work-item its own value.
  queue.copy(out, got.data(), count).wait();
  for (int y = 0; y < height; ++y) {
    const float expected = (mix<Numbers>(source.data(), y, 0, height) + ...);
    require(std::fabs(got[y * width] - expected) < 1e-3F, "start");
  }
  for (float* data : {in, out}) sycl::free(data, queue);
}

} // namespace

int main() { run(std::make_integer_sequence<int, kernels>()); }
