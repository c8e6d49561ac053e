// The same work spelled in several ways, each of which should run as fast as the first of its kind.
// Usage: spellings [side=4096]
#include "measure.hpp"
#include <cmath>
#include <sycl/sycl.hpp>

namespace {

constexpr int repeats = 21;

template <typename T> class Arrays {
public:
  Arrays(sycl::queue& queue, std::size_t count) : queue_(queue), count_(count) {
    T* data = in = sycl::malloc_device<T>(count, queue);
    out = sycl::malloc_device<T>(count, queue);
    queue.parallel_for(count, [=](sycl::id<1> i) { data[i] = input(i); }).wait();
  }
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() { sycl::free(in, queue_), sycl::free(out, queue_); }

  static T input(std::size_t i) { return static_cast<T>(static_cast<int>(noise(i) * 200)); }

  // `expected` gives the output at an index, for the first `count` of them.
  template <typename Range, typename Kernel, typename Expected>
  void time(const char* name, Range range, Kernel kernel, std::size_t count, Expected expected) {
    queue_.memset(out, 0, count_ * sizeof(T)).wait();
    measure(name, repeats, [&] { queue_.parallel_for(range, kernel).wait(); });
    std::vector<T> result(count);
    queue_.copy(out, result.data(), count).wait();
    for (std::size_t i = 0; i < count; i += i < 20000 || i + 20000 > count ? 1 : 101)
      require(result[i] == expected(i), name);
  }

  T *in, *out;

private:
  sycl::queue& queue_;
  std::size_t count_;
};

sycl::nd_range<1> blocks_for(std::size_t count) { return {(count + 255) / 256 * 256, 256}; }

void brighten(sycl::queue& queue, int count) {
  Arrays<std::uint8_t> arrays(queue, count);
  const auto apply = [in = arrays.in, out = arrays.out](auto i) { out[i] = in[i] + 7; };
  const auto time = [&](const char* name, auto range, auto kernel) {
    arrays.time(name, range, kernel, count, [&](std::size_t i) { return arrays.input(i) + 7; });
  };
  time("bytes.range", sycl::range<1>(count), [=](sycl::id<1> i) { apply(i[0]); });
  time("bytes.guarded", blocks_for(count), [=](sycl::nd_item<1> item) {
    const unsigned i = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
    if (i < unsigned(count)) apply(i);
  });
  time("bytes.grid_stride", blocks_for(count / 16), [=](sycl::nd_item<1> item) {
    for (int i = item.get_global_id(0); i < count; i += item.get_global_range(0)) apply(i);
  });
}

template <typename Source> float cross(Source at, int x, int y, int side) {
  const auto h = [&](int dx, int dy) {
    return at(sycl::clamp(y + dy, 0, side - 1) * side + sycl::clamp(x + dx, 0, side - 1));
  };
  return h(-1, 0) + h(1, 0) + h(0, -1) + h(0, 1) - 4 * h(0, 0);
}

void stencil(sycl::queue& queue, int side) {
  Arrays<float> arrays(queue, side * side);
  const auto apply = [=, in = arrays.in, out = arrays.out](int x, int y) {
    out[y * side + x] = cross([=](int i) { return in[i]; }, x, y, side);
  };
  const auto time = [&](const char* name, auto range, auto kernel) {
    arrays.time(name, range, kernel, side * side,
                [&](int i) { return cross(arrays.input, i % side, i / side, side); });
  };
  const std::size_t padded = (side + 15) / 16 * 16;
  time("stencil.range", sycl::range<2>(side, side), [=](sycl::id<2> at) { apply(at[1], at[0]); });
  time("stencil.transposed", sycl::range<2>(side, side),
       [=](sycl::id<2> at) { apply(at[0], at[1]); });
  time("stencil.guarded", sycl::nd_range<2>({padded, padded}, {16, 16}),
       [=](sycl::nd_item<2> item) {
         const int x = item.get_global_id(1), y = item.get_global_id(0);
         if (x < side && y < side) apply(x, y);
       });
  time("stencil.divided", blocks_for(side * side), [=](sycl::nd_item<1> item) {
    const int i = item.get_global_id(0);
    if (i < side * side) apply(i % side, i / side);
  });
}

void reduce(sycl::queue& queue, std::size_t count) {
  Arrays<int> arrays(queue, count);
  const int* in = arrays.in;
  int* out = arrays.out;
  std::vector<int> expected(11);
  for (std::size_t i = 0; i < count; ++i) {
    const int value = arrays.input(i);
    expected[0] += value & 1, expected[1] = std::max(expected[1], value), expected[2] ^= value;
    ++expected[3 + value % 8];
  }
  const auto time = [&](const char* name, int first, int results, auto launch) {
    measure(name, repeats, [&] { queue.memset(out, 0, 64).wait(), launch().wait(); });
    std::vector<int> found(results);
    queue.copy(out + first, found.data(), results).wait();
    require(std::equal(found.begin(), found.end(), expected.begin() + first), name);
  };
  const sycl::range<1> all(count);
  const auto odd = sycl::reduction(out, sycl::plus<>());
  time("reduce.one", 0, 1, [&] {
    return queue.parallel_for(all, odd, [=](sycl::id<1> i, auto& sum) { sum += in[i] & 1; });
  });
  time("reduce.several", 0, 3, [&] {
    return queue.parallel_for(all, odd, sycl::reduction(out + 1, sycl::maximum<>()),
                              sycl::reduction(out + 2, 0, [](int a, int b) { return a ^ b; }),
                              [=](sycl::id<1> i, auto& sum, auto& most, auto& parity) {
                                sum += in[i] & 1, most.combine(in[i]), parity.combine(in[i]);
                              });
  });
  time("reduce.span", 3, 8, [&] {
    return queue.parallel_for(all, sycl::reduction(sycl::span<int, 8>(out + 3, 8), sycl::plus<>()),
                              [=](sycl::id<1> i, auto& bins) { ++bins[in[i] % 8]; });
  });
  time("reduce.by_groups", 0, 1, [&] {
    return queue.parallel_for(blocks_for(count), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_global_id(0);
      const int sum =
          reduce_over_group(item.get_group(), i < count ? in[i] & 1 : 0, sycl::plus<>());
      if (item.get_group().leader())
        sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(out[0])
            .fetch_add(sum);
    });
  });
}

} // namespace

int main(int argc, char** argv) {
  const int side = static_cast<int>(argument(argc, argv, 1, 4096));
  sycl::queue queue;
  brighten(queue, 4 * side * side - 3);
  stencil(queue, side);
  reduce(queue, std::size_t(side) * side);
}
