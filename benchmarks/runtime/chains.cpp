// One kernel for each step, as array code is written, beside the same steps merged by hand.
// Usage: chains [elements=16777216]
#include "pair.hpp"

#include <cmath>

namespace {

constexpr int repeats = 15;

float digit(std::size_t index) { return float(int(8 * noise(index))); }

template <typename Formula>
void check(sycl::queue& queue, const char* name, const float* data, std::size_t count,
           Formula formula) {
  std::vector<float> values(count);
  queue.copy(data, values.data(), count).wait();
  for (std::size_t i = 0; i < count; ++i) require(values[i] == formula(i), name);
}

// Five operators of a network's layer, each of which updates the same array.
void layer(sycl::queue& queue, std::size_t count) {
  float *in = sycl::malloc_device<float>(count, queue),
        *out = sycl::malloc_device<float>(count, queue),
        *merged = sycl::malloc_device<float>(count, queue);
  queue.parallel_for(count, [=](sycl::id<1> i) { in[i] = digit(i); }).wait();
  const auto whole = [](float x) { return (sycl::fmax(2 * x - 5, 0.0F) + x) * 0.5F; };
  const auto plain = [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = 2 * in[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] -= 5; });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = sycl::fmax(out[i], 0.0F); });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] += in[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] *= 0.5F; }).wait();
  };
  measure_pair("layer", repeats, plain, [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { merged[i] = whole(in[i]); }).wait();
  });
  for (const float* result : {out, merged})
    check(queue, "layer", result, count, [&](std::size_t i) { return whole(digit(i)); });
  for (float* data : {in, out, merged}) sycl::free(data, queue);
}

// The vector steps of an iterative solver: two updates, a norm, and a third update.
template <typename Norm> void solver(sycl::queue& queue, const char* name, std::size_t count) {
  const auto vector = [&] { return sycl::malloc_device<float>(count, queue); };
  float *x = vector(), *r = vector(), *p = vector(), *q = vector();
  float* norm = sycl::malloc_device<float>(1, queue);
  const auto into_norm = [=] {
    return sycl::reduction(norm, Norm(), sycl::property::reduction::initialize_to_identity());
  };
  queue.parallel_for(count, [=](sycl::id<1> i) { x[i] = r[i] = 0, q[i] = -(p[i] = digit(i)); });
  queue.wait();
  const auto plain = [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { x[i] += p[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { r[i] -= q[i]; });
    queue.parallel_for(sycl::range(count), into_norm(),
                       [=](sycl::id<1> i, auto& total) { total.combine(sycl::fabs(r[i])); });
    queue.parallel_for(count, [=](sycl::id<1> i) { p[i] = r[i] - q[i]; }).wait();
  };
  measure_pair(name, repeats, plain, [&] {
    queue.parallel_for(sycl::range(count), into_norm(), [=](sycl::id<1> i, auto& total) {
      const float residual = r[i] - q[i];
      x[i] += p[i], p[i] = residual - q[i], r[i] = residual;
      total.combine(sycl::fabs(residual));
    });
    queue.wait();
  });
  // Each step adds the digit to r and to p, and x is the sum of the earlier p.
  constexpr int steps = 2 * (repeats + 1), sum = steps * (steps + 1) / 2;
  check(queue, name, x, count, [](std::size_t i) { return sum * digit(i); });
  require(fetch(queue, norm) >= 7 * steps, name);
  for (float* data : {x, r, p, q, norm}) sycl::free(data, queue);
}

// A thousand steps on a small grid, where launching costs more than computing.
void small_steps(sycl::queue& queue) {
  constexpr std::size_t count = 4096;
  constexpr int steps = 1000, sum = steps * (steps - 1) / 2;
  const auto run = [&](float* u, float* v, auto step) {
    queue.parallel_for(count, [=](sycl::id<1> i) { u[i] = digit(i), v[i] = 0; });
    for (int i = 0; i < steps; ++i) step(u, v);
    queue.wait();
  };
  const auto plain = [&](float* u, float* v) {
    queue.parallel_for(count, [=](sycl::id<1> i) { v[i] += 1; });
    queue.parallel_for(count, [=](sycl::id<1> i) { u[i] += v[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { u[i] -= 1; });
  };
  const auto tuned = [&](float* u, float* v) {
    queue.parallel_for(count, [=](sycl::id<1> i) { v[i] += 1, u[i] = u[i] + v[i] - 1; });
  };
  const auto grid = [&] { return sycl::malloc_device<float>(count, queue); };
  float *u = grid(), *merged = grid(), *v = grid();
  measure_pair("steps", repeats, [&] { run(u, v, plain); }, [&] { run(merged, v, tuned); });
  for (const float* result : {u, merged})
    check(queue, "steps", result, count, [](std::size_t i) { return digit(i) + sum; });
  for (float* data : {u, merged, v}) sycl::free(data, queue);
}

} // namespace

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, 1 << 24);
  sycl::queue queue{sycl::property::queue::in_order()};
  layer(queue, count);
  solver<sycl::maximum<float>>(queue, "solver", count);
  solver<sycl::plus<float>>(queue, "solver_sum", count);
  small_steps(queue);
}
