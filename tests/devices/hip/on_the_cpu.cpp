// Looks for all devices, says why any is missing, and runs a kernel on the default one.
#include <sycl/sycl.hpp>

#include <cliffless/devices.hpp>

#include <iostream>

int main() {
  for (const std::string& problem : cliffless::device_problems()) std::cout << problem << "\n";
  sycl::queue queue;
  int* answer = sycl::malloc_shared<int>(1, queue);
  queue.single_task([=] { *answer = 42; }).wait();
  std::cout << "the answer is " << *answer << "\n";
  sycl::free(answer, queue);
}
