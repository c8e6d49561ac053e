// The memory of a program with one small kernel, early on and after many launches, in MB.
// Usage: footprint [launches=1000000]
#include "cliffs/measure.hpp"
#include <sycl/sycl.hpp>

#include <sys/resource.h>

static void print_peak(const char* name) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%-26s %10.1f\n", name, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}

int main(int argc, char** argv) {
  constexpr std::size_t batch = 1000;
  const std::size_t batches = std::max<std::size_t>(argument(argc, argv, 1, 1000000) / batch, 1);
  sycl::queue queue{sycl::property::queue::in_order()};
  auto* counts = sycl::malloc_shared<std::size_t>(64, queue);
  std::fill_n(counts, 64, 0);

  for (std::size_t i = 0; i < batches; ++i) {
    for (std::size_t j = 0; j < batch; ++j)
      queue.parallel_for(64, [=](sycl::id<1> k) { ++counts[k]; });
    queue.wait();
    if (i == 0) print_peak("memory.early");
  }
  print_peak("memory.late");
  require(counts[63] == batches * batch, "footprint");
  sycl::free(counts, queue);
}
