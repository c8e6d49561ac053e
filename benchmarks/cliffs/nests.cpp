// Loop nests as a textbook writes them. Each row that moves memory has a copy as its yardstick.
// Usage: nests [scale=1] [prefix of the rows to run]
#include "measure.hpp"
#include <cmath>
#include <string>
#include <sycl/sycl.hpp>

namespace {

using std::size_t;

// Whole numbers from 0 to 7, so that every sum below is exact in any order.
template <typename T> T digit(size_t index) { return T(int(8 * noise(index))); }

std::string wanted_rows;

// Two inputs and an output of `count` elements each.
template <typename T> class Problem {
public:
  Problem(sycl::queue& queue, size_t count)
      : a(sycl::malloc_device<T>(count, queue)), b(sycl::malloc_device<T>(count, queue)),
        out(sycl::malloc_device<T>(count, queue)), queue_(queue), count_(count) {}
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() {
    for (T* array : {a, b, out}) sycl::free(array, queue_);
  }

  static T a_at(size_t index) { return digit<T>(2 * index); }
  static T b_at(size_t index) { return digit<T>(2 * index + 1); }

  // `expected` gives the output at an index, for the first `count` of them.
  template <typename Range, typename Kernel, typename Expected>
  void time(const std::string& name, Range range, Kernel kernel, size_t count, Expected expected) {
    if (name.rfind(wanted_rows, 0) != 0) return;
    queue_
        .parallel_for(count_,
                      [a = a, b = b, out = out](sycl::id<1> i) {
                        a[i] = a_at(i), b[i] = b_at(i), out[i] = T(99);
                      })
        .wait();
    measure(name.c_str(), 9, [&] { queue_.parallel_for(range, kernel).wait(); });
    std::vector<T> result(count);
    queue_.copy(out, result.data(), count).wait();
    for (size_t sample = 0; sample < 512; ++sample) {
      const size_t i = count - 1 - sample * (count / 521 + 1) % count;
      require(std::abs(double(result[i]) - expected(i)) <= 1e-4 * expected(i), name.c_str());
    }
  }

  void time_copy(const std::string& name, size_t count) {
    time(
        name, sycl::range(count), [a = a, out = out](sycl::id<1> i) { out[i] = a[i]; }, count,
        a_at);
  }

  T *const a, *const b, *const out;

private:
  sycl::queue& queue_;
  size_t count_;
};

size_t padded(size_t count, size_t group) { return (count + group - 1) / group * group; }

template <typename T> void products(sycl::queue& queue, const std::string& name, int n) {
  Problem<T> p(queue, size_t(n) * n);
  const T *a = p.a, *b = p.b;
  T* c = p.out;
  const auto time = [&](const char* form, auto range, auto kernel, size_t b_down, size_t b_across) {
    p.time(name + form, range, kernel, size_t(n) * n, [&](size_t at) {
      double sum = 0;
      for (int k = 0; k < n; ++k)
        sum += p.a_at(at / n * n + k) * p.b_at(k * b_down + at % n * b_across);
      return sum;
    });
  };
  const auto element = [=](auto y, auto x) {
    T sum = 0;
    for (decltype(x) k = 0; k < decltype(x)(n); ++k) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
  };
  time(".range", sycl::range<2>(n, n), [=](sycl::id<2> at) { element(at[0], at[1]); }, n, 1);
  time(
      ".guarded", sycl::nd_range<2>({padded(n, 16), padded(n, 16)}, {16, 16}),
      [=](sycl::nd_item<2> item) {
        const int y = item.get_global_id(0), x = item.get_global_id(1);
        if (y < n && x < n) element(y, x);
      },
      n, 1);
  time(
      ".flat", sycl::nd_range<1>(padded(size_t(n) * n, 256), 256),
      [=](sycl::nd_item<1> item) {
        const unsigned at = item.get_global_id(0);
        if (at < unsigned(n * n)) element(at / n, at % n);
      },
      n, 1);
  time(
      ".by_rows", sycl::range<1>(n),
      [=](sycl::id<1> y) {
        for (int x = 0; x < n; ++x) element(int(y), x);
      },
      n, 1);
  time(
      ".transposed", sycl::range<2>(n, n),
      [=](sycl::id<2> at) {
        T sum = 0;
        for (int k = 0; k < n; ++k) sum += a[at[0] * n + k] * b[at[1] * n + k];
        c[at[0] * n + at[1]] = sum;
      },
      1, n);
}

template <typename T> void transposes(sycl::queue& queue, const std::string& name, size_t n) {
  Problem<T> p(queue, n * n);
  const T* in = p.a;
  T* out = p.out;
  const auto transposed = [&](size_t at) { return p.a_at(at % n * n + at / n); };
  p.time_copy(name + ".copy", n * n);
  p.time(
      name + ".range", sycl::range(n, n),
      [=](sycl::id<2> at) { out[at[1] * n + at[0]] = in[at[0] * n + at[1]]; }, n * n, transposed);
  p.time(
      name + ".guarded", sycl::nd_range<2>({padded(n, 16), padded(n, 16)}, {16, 16}),
      [=, n = int(n)](sycl::nd_item<2> item) {
        const int y = item.get_global_id(0), x = item.get_global_id(1);
        if (y < n && x < n) out[y * n + x] = in[x * n + y];
      },
      n * n, transposed);
  // From planes x rows x columns to columns x planes x rows, over a flat index.
  const size_t columns = n / 16, rows = n / 8, planes = 128;
  p.time(
      name + ".permuted", sycl::range(planes * rows * columns),
      [=](sycl::id<1> i) {
        const size_t x = i % columns, y = i / columns % rows, z = i / columns / rows;
        out[(x * planes + z) * rows + y] = in[i];
      },
      planes * rows * columns,
      [&](size_t at) { return p.a_at(at % (planes * rows) * columns + at / (planes * rows)); });
}

void rows(sycl::queue& queue, const std::string& name, size_t height, size_t width) {
  Problem<float> p(queue, height * width);
  const float *a = p.a, *b = p.b;
  float* out = p.out;
  p.time_copy(name + ".copy", height * width);
  p.time(
      name + ".dot", sycl::range(height),
      [=](sycl::id<1> y) {
        float sum = 0;
        for (size_t x = 0; x < width; ++x) sum += a[y * width + x] * b[x];
        out[y] = sum;
      },
      height,
      [&](size_t y) {
        double sum = 0;
        for (size_t x = 0; x < width; ++x) sum += p.a_at(y * width + x) * p.b_at(x);
        return sum;
      });
  p.time(
      name + ".softmax", sycl::nd_range<1>(padded(height, 128), 128),
      [=, height = int(height), width = int(width)](sycl::nd_item<1> item) {
        const int y = item.get_global_id(0);
        if (y >= height) return;
        const float* from = a + y * width;
        float* to = out + y * width;
        float most = from[0], sum = 0;
        for (int x = 1; x < width; ++x) most = sycl::fmax(most, from[x]);
        for (int x = 0; x < width; ++x) sum += to[x] = sycl::exp(from[x] - most);
        for (int x = 0; x < width; ++x) to[x] /= sum;
      },
      height * width,
      [&](size_t at) {
        double sum = 0;
        for (size_t x = 0; x < width; ++x) sum += std::exp(p.a_at(at / width * width + x));
        return std::exp(p.a_at(at)) / sum;
      });
}

void runs(sycl::queue& queue, size_t count) {
  Problem<float> p(queue, count);
  const auto apply = [a = p.a, out = p.out](size_t i) { out[i] = 2 * a[i] + 1; };
  const auto expected = [&](size_t i) { return 2 * p.a_at(i) + 1; };
  p.time_copy("runs.copy", count);
  const auto time = [&](const char* name, size_t run, auto kernel) {
    p.time(name, sycl::range((count + run - 1) / run), kernel, count, expected);
  };
  const size_t even = 8, uneven = 1000;
  time("runs.even", even, [=, run = even](sycl::id<1> w) {
    for (size_t i = w[0] * run; i < (w[0] + 1) * run; ++i) apply(i);
  });
  time("runs.uneven", uneven, [=, run = int(uneven), count = int(count)](sycl::id<1> w) {
    const int begin = int(w[0]) * run, end = sycl::min(begin + run, count);
    for (int i = begin; i < end; ++i) apply(i);
  });
}

// Each body sums a term for every other, and each pixel a window of its image.
void tables(sycl::queue& queue, size_t bodies, int side) {
  Problem<float> p(queue, size_t(side + 32) * (side + 32));
  const float *a = p.a, *b = p.b;
  float* out = p.out;
  p.time(
      "table.bodies", sycl::range(bodies),
      [=](sycl::id<1> i) {
        float sum = 0;
        for (size_t j = 0; j < 4096; ++j) {
          const float dx = a[j] - a[i], dy = b[j] - b[i];
          sum += sycl::rsqrt(dx * dx + dy * dy + 1);
        }
        out[i] = sum;
      },
      bodies,
      [&](size_t i) {
        double sum = 0;
        for (size_t j = 0; j < 4096; ++j)
          sum += 1 / std::hypot(p.a_at(j) - p.a_at(i), p.b_at(j) - p.b_at(i), 1.0F);
        return sum;
      });
  const int window = 25, pitch = side + 32;
  p.time(
      "table.window", sycl::range<2>(side, side),
      [=, window = window](sycl::id<2> at) {
        float sum = 0;
        for (int y = 0; y < window; ++y)
          for (int x = 0; x < window; ++x)
            sum += a[(at[0] + y) * pitch + at[1] + x] * b[y * window + x];
        out[at[0] * side + at[1]] = sum;
      },
      size_t(side) * side,
      [&](size_t at) {
        double sum = 0;
        for (int i = 0; i < window * window; ++i)
          sum += p.a_at((at / side + i / window) * pitch + at % side + i % window) * p.b_at(i);
        return sum;
      });
}

} // namespace

int main(int argc, char** argv) {
  const size_t scale = argument(argc, argv, 1, 1);
  if (argc > 2) wanted_rows = argv[2];
  sycl::queue queue;
  products<float>(queue, "product", 1024 * scale);
  products<float>(queue, "product_odd", 1001 * scale - 2);
  products<double>(queue, "product_f64", 1000 * scale);
  transposes<float>(queue, "transpose", 4096 * scale);
  transposes<float>(queue, "transpose_odd", 4001 * scale - 2);
  transposes<std::uint8_t>(queue, "transpose_u8", 4096 * scale);
  rows(queue, "rows", 4096 * scale, 4096 * scale);
  rows(queue, "rows_short", 160'001 * scale * scale, 100);
  runs(queue, scale * scale << 24);
  tables(queue, scale * scale * scale << 14, 1024 * scale);
}
