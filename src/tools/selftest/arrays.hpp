// Seeded data, its copy on the device, and the comparison of results.
#pragma once

#include "tools/selftest/selftest.hpp"

#include <cmath>
#include <memory>
#include <stdexcept>
#include <string>

namespace cliffless::selftest {

using Word = std::uint32_t;

/// Integers take any value, and floating-point numbers lie in [0, 1].
template <typename T> std::vector<T> random_values(Random& random, std::size_t count) {
  std::vector<T> values(count);
  for (T& value : values)
    value = std::is_integral_v<T> ? T(random()) : T(float(random() >> 8) * 0x1p-24f);
  return values;
}

/// A USM allocation that starts as a copy of `values`. The queue must be in order.
template <typename T> class Array {
public:
  Array(sycl::queue& queue, const std::vector<T>& values,
        sycl::usm::alloc kind = sycl::usm::alloc::device)
      : queue_(queue), count_(values.size()),
        data_(sycl::malloc<T>(count_, queue, kind),
              [&queue](T* data) { sycl::free(data, queue); }) {
    if (!data_) throw std::bad_alloc();
    queue.copy(values.data(), get(), count_).wait_and_throw();
  }
  T* get() const { return data_.get(); }
  std::vector<T> read() const {
    std::vector<T> values(count_);
    queue_.copy(get(), values.data(), count_).wait_and_throw();
    return values;
  }

private:
  sycl::queue& queue_;
  std::size_t count_;
  std::shared_ptr<T> data_;
};

/// Throws at the first element that is not `expected(index)`. Integers must be equal.
template <typename T, typename Expected>
void expect(const std::vector<T>& actual, Expected expected, double tolerance = 0) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const T found = actual[i], wanted = expected(i);
    if (found == wanted || std::abs(double(found) - double(wanted)) < tolerance) continue;
    throw std::runtime_error("element " + std::to_string(i) + " of " +
                             std::to_string(actual.size()) + " is " + std::to_string(found) +
                             ", and on the host " + std::to_string(wanted));
  }
}

} // namespace cliffless::selftest
