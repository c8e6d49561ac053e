#include <sycl/sycl.hpp>

// The CPU's vector math library has this function.
float cube_root(float value) {
  sycl::queue queue;
  float* roots = sycl::malloc_shared<float>(64, queue);
  queue.parallel_for(64, [=](int i) { roots[i] = sycl::cbrt(value + i); }).wait();
  const float answer = roots[0];
  sycl::free(roots, queue);
  return answer;
}
