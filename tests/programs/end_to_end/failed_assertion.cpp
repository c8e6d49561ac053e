// One work-item fails an assertion. The CPU then ends the program, and a GPU reports an error.
#include <sycl/queue.hpp>

#include <cassert>

int main() {
  try {
    sycl::queue().parallel_for(100, [](sycl::id<1> i) { assert(i != 41); }).wait();
  } catch (const sycl::exception&) {
    return 0;
  }
  return 1;
}
