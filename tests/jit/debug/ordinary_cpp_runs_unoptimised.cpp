// The copy for gdb recurses on the thread's stack, and has the C library compute long doubles.
// RUN: cliffless++ -g %s -o %t
// RUN: env CLIFFLESS_DEBUG=1 not --crash %t 2>&1 | FileCheck %s
#include <sycl/queue.hpp>

#include <random>

static float sum(std::minstd_rand& engine, int count) {
  const float term = std::uniform_real_distribution<float>(1, 7)(engine);
  return count == 1 ? term : sum(engine, count - 1) + term;
}

int main(int seed, char**) {
  std::minstd_rand on_host(seed);
  const float expected = sum(on_host, 9);
  const auto kernel = [=] {
    std::minstd_rand engine(seed);
    // CHECK: unoptimised.cpp:[[@LINE+1]]: {{.*}}int is not thrown
    if (sum(engine, 9) == expected) throw 1;
  };
  sycl::queue().single_task(kernel).wait();
}
