// Kernels every SYCL program has: launches, a stream, a reduction, work-group barriers,
// a loop inside the kernel, and a loop whose trip count differs between work-items.
// Usage: everyday [scale=1]   (scale 8 fills a large GPU)
#include "measure.hpp"
#include <cmath>
#include <sycl/sycl.hpp>

template <typename T> std::vector<T> fetch(sycl::queue& queue, const T* data, std::size_t count) {
  std::vector<T> host(count);
  queue.memcpy(host.data(), data, count * sizeof(T)).wait();
  return host;
}

bool close_to(double value, double expected, double tolerance) {
  return std::fabs(value - expected) <= tolerance * (1 + std::fabs(expected));
}

inline int escape_time(float re, float im) {
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 256 && x * x + y * y <= 4.0f; ++steps) {
    const float next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  return steps;
}

int main(int argc, char** argv) {
  const std::size_t scale = argument(argc, argv, 1, 1), count = scale << 25;
  sycl::queue queue{sycl::property::queue::in_order()};
  float* a = sycl::malloc_device<float>(count, queue);
  float* b = sycl::malloc_device<float>(count, queue);
  float* c = sycl::malloc_device<float>(count, queue);
  queue
      .parallel_for(count,
                    [=](sycl::id<1> i) { a[i] = noise(i), b[i] = noise(i + count), c[i] = 0; })
      .wait();

  measure("launch.1000_queued", 11, [&] {
    for (int i = 0; i < 1000; ++i) queue.parallel_for(64, [=](sycl::id<1> j) { c[j] += 1; });
    queue.wait();
  });
  measure("launch.1000_awaited", 11, [&] {
    for (int i = 0; i < 1000; ++i) queue.parallel_for(64, [=](sycl::id<1> j) { c[j] += 1; }).wait();
  });
  require(fetch(queue, c, 64)[63] == 24000, "launch");

  measure("stream.triad", 21, [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { c[i] = a[i] + 0.5f * b[i]; }).wait();
  });
  require(close_to(fetch(queue, c + count - 1, 1)[0], noise(count - 1) + 0.5 * noise(2 * count - 1),
                   1e-6),
          "triad");

  double* sum = sycl::malloc_device<double>(1, queue);
  measure("stream.dot", 21, [&] {
    const auto into = sycl::reduction(sum, sycl::plus<double>(),
                                      sycl::property::reduction::initialize_to_identity());
    queue
        .parallel_for(sycl::range<1>(count), into,
                      [=](sycl::id<1> i, auto& s) { s += double(a[i] * b[i]); })
        .wait();
  });
  double dot = 0;
  for (std::size_t i = 0; i < count; ++i) dot += noise(i) * noise(i + count);
  require(close_to(fetch(queue, sum, 1)[0], dot, 1e-6), "dot");

  constexpr std::size_t tile = 16;
  const std::size_t side = 512 * scale;
  measure("barrier.matmul", 7, [&] {
    queue
        .submit([&](sycl::handler& group) {
          sycl::local_accessor<float, 2> left({tile, tile}, group), right({tile, tile}, group);
          group.parallel_for(
              sycl::nd_range<2>({side, side}, {tile, tile}), [=](sycl::nd_item<2> item) {
                const std::size_t row = item.get_global_id(0), column = item.get_global_id(1);
                const std::size_t y = item.get_local_id(0), x = item.get_local_id(1);
                float total = 0;
                for (std::size_t start = 0; start < side; start += tile) {
                  left[y][x] = a[row * side + start + x];
                  right[y][x] = b[(start + y) * side + column];
                  sycl::group_barrier(item.get_group());
                  for (std::size_t k = 0; k < tile; ++k) total += left[y][k] * right[k][x];
                  sycl::group_barrier(item.get_group());
                }
                c[row * side + column] = total;
              });
        })
        .wait();
  });
  const auto product = fetch(queue, c, side * side);
  for (std::size_t i = 0; i < side * side; i += 4099) {
    double expected = 0;
    for (std::size_t k = 0; k < side; ++k)
      expected += noise(i / side * side + k) * noise(count + k * side + i % side);
    require(close_to(product[i], expected, 1e-4), "matmul");
  }

  const std::size_t bodies = 8192 * scale;
  measure("loop.nbody", 7, [&] {
    queue
        .parallel_for(bodies,
                      [=](sycl::id<1> i) {
                        float pull = 0;
                        for (std::size_t j = 0; j < bodies; ++j) {
                          const float dx = a[j] - a[i], dy = b[j] - b[i];
                          const float inverse = sycl::rsqrt(dx * dx + dy * dy + 0.01f);
                          pull += dx * inverse * inverse * inverse;
                        }
                        c[i] = pull;
                      })
        .wait();
  });
  double pull = 0;
  for (std::size_t j = 0; j < bodies; ++j) {
    const double dx = noise(j) - noise(5), dy = noise(count + j) - noise(count + 5);
    pull += dx / std::pow(dx * dx + dy * dy + 0.01, 1.5);
  }
  require(close_to(fetch(queue, c + 5, 1)[0], pull, 1e-2), "nbody");

  const std::size_t pixels = 1024 * scale;
  const float step = 3.0f / pixels;
  measure("loop.mandelbrot", 7, [&] {
    queue
        .parallel_for(sycl::range<2>(pixels, pixels),
                      [=](sycl::item<2> at) {
                        c[at.get_linear_id()] =
                            escape_time(int(at[1]) * step - 2.0f, int(at[0]) * step - 1.5f);
                      })
        .wait();
  });
  const auto image = fetch(queue, c, pixels * pixels);
  std::size_t differing = 0, sampled = 0; // Rounding may move a pixel on the set's edge.
  for (std::size_t i = 0; i < image.size(); i += 101, ++sampled)
    differing +=
        image[i] != escape_time(int(i % pixels) * step - 2.0f, int(i / pixels) * step - 1.5f);
  require(differing * 100 < sampled, "mandelbrot");

  for (float* data : {a, b, c}) sycl::free(data, queue);
  sycl::free(sum, queue);
}
