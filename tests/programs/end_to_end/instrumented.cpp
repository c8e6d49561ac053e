// Kernels with much for a sanitizer or a profiler to instrument. Built once for each host mode.
#include "../../../benchmarks/cliffs/measure.hpp"
#include <sycl/sycl.hpp>

#include <array>
#include <cassert>

namespace {

constexpr std::array<int, 3> weights = {1, 4, 1};

int blur(const int* values, int count, int at) {
  assert(at < count);
  int sum = 0;
  for (int k = 0; k < 3; ++k) sum += weights[k] * values[sycl::clamp(at + k - 1, 0, count - 1)];
  return (sum << 1) / count;
}

} // namespace

int main() {
  constexpr int count = 101;
  sycl::queue queue{sycl::property::queue::in_order()};
  int* values = sycl::malloc_shared<int>(count, queue);
  int* total = sycl::malloc_shared<int>(1, queue);
  *total = 0;

  queue.parallel_for(count, [=](sycl::id<1> i) { values[i] = static_cast<int>(i * i); });
  queue.parallel_for(sycl::range<1>(count), sycl::reduction(total, sycl::plus<>()),
                     [=](sycl::id<1> i, auto& sum) { sum += blur(values, count, i); });
  queue.wait();

  int expected = 0;
  for (int i = 0; i < count; ++i) expected += blur(values, count, i);
  require(values[count - 1] == 10000 && *total == expected, "blur");
  sycl::free(values, queue);
  sycl::free(total, queue);
}
