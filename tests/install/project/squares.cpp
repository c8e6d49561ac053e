#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

int square(int value) {
  sycl::queue queue;
  int* result = sycl::malloc_shared<int>(1, queue);
  queue.single_task([=] { *result = value * value; }).wait();
  const int answer = *result;
  sycl::free(result, queue);
  return answer;
}
