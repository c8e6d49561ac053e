// Times a plain spelling in turn with a tuned one, and compares what the two write.
#pragma once

#include "../runtime/pair.hpp"

#include <cmath>

// Device memory that is freed with its scope.
template <typename T> class DeviceArray {
public:
  DeviceArray(sycl::queue& queue, std::size_t count)
      : data(sycl::malloc_device<T>(count, queue)), count(count), queue_(queue) {}
  template <typename Value>
  DeviceArray(sycl::queue& queue, std::size_t count, Value value) : DeviceArray(queue, count) {
    queue.parallel_for(count, [=, data = data](sycl::id<1> i) { data[i] = value(i[0]); }).wait();
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { sycl::free(data, queue_); }

  std::vector<T> first(std::size_t most) const {
    std::vector<T> copy(std::min(most, count));
    queue_.copy(data, copy.data(), copy.size()).wait();
    return copy;
  }

  T* const data;
  const std::size_t count;

private:
  sycl::queue& queue_;
};

// Each spelling gets an array of `count` results, and submits its work to the in-order queue. The
// rows are NAME.plain and NAME.tuned.
template <typename T, typename Plain, typename Tuned>
void compare(sycl::queue& queue, const std::string& name, std::size_t count, Plain plain,
             Tuned tuned, double tolerance = 0) {
  constexpr int repeats = 15;
  const DeviceArray<T> a(queue, count), b(queue, count);
  measure_pair(
      name, repeats, [&] { plain(a.data), queue.wait(); }, [&] { tuned(b.data), queue.wait(); });

  const std::vector<T> found = a.first(1 << 20), expected = b.first(1 << 20);
  for (std::size_t i = 0; i < found.size(); ++i)
    require(std::abs(double(found[i]) - expected[i]) <=
                tolerance * (1 + std::abs(double(expected[i]))),
            name.c_str());
}
