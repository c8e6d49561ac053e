#include <oneapi/mkl.hpp>
#include <sycl/usm.hpp>

int main() {
  sycl::queue queue;
  float* value = sycl::malloc_shared<float>(1, queue);
  *value = 7;
  oneapi::mkl::blas::column_major::scal(queue, 1, 2, value).wait();
  oneapi::mkl::blas::scal(queue, 1, 3, value).wait();
  return *value == 42 ? 0 : 1;
}
