#pragma once

#include <gtest/gtest.h>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <vector>

/// An in-order queue on the default device, and arrays that both the host and its kernels can use.
class KernelTest : public testing::Test {
protected:
  ~KernelTest() override {
    queue.wait();
    for (void* allocation : allocations_) sycl::free(allocation, queue);
  }

  template <typename T> T* filled(std::size_t count, const T& value) {
    T* data = sycl::malloc_shared<T>(count, queue);
    allocations_.push_back(static_cast<void*>(data));
    std::fill_n(data, count, value);
    return data;
  }

  /// Checks `data[i] == expected(i)`, and reports the first difference only.
  template <typename T, typename Expected>
  static testing::AssertionResult holds(const T* data, std::size_t count,
                                        const Expected& expected) {
    for (std::size_t i = 0; i < count; ++i)
      if (const auto wanted = static_cast<T>(expected(i)); !(data[i] == wanted))
        return testing::AssertionFailure()
               << "element " << i << " is " << data[i] << ", not " << wanted;
    return testing::AssertionSuccess();
  }

  sycl::queue queue{sycl::property::queue::in_order()};

private:
  std::vector<void*> allocations_;
};
