// How the runtime's costs grow with the job. Each row is timed at one size and at ten times that,
// and a ratio near 10 or below means that the cost of one more does not rise.
//
//   cliffless++ -O2 growth.cpp -o growth && CLIFFLESS_CACHE=off ./growth
#include "cliffs/measure.hpp"
#include <sycl/sycl.hpp>

#include <chrono>
#include <future>
#include <vector>

namespace {

using sycl::queue;

template <typename Work> double milliseconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void print_row(const char* name, int size, double small, double large) {
  std::printf("%-32s %7d: %9.2f ms %8d: %9.2f ms  x%.1f\n", name, size, small, 10 * size, large,
              large / small);
}

/// The best of three, for work that can be repeated.
template <typename Work> void compare(const char* name, int size, Work work) {
  const auto best = [&](int count) {
    const auto once = [&] { return milliseconds_for([&] { work(count); }); };
    return std::min({once(), once(), once()});
  };
  const double small = best(size);
  print_row(name, size, small, best(10 * size));
}

template <int Step> void add(queue& q, int* sum) {
  q.single_task([=] { *sum += Step; });
}

template <int First, int... Steps>
double launch_new_kernels(queue& q, int* sum, std::integer_sequence<int, Steps...>) {
  *sum = 0;
  const double time = milliseconds_for([&] {
    (add<First + Steps>(q, sum), ...);
    q.wait();
  });
  require(*sum == ((First + Steps) + ...), "kernels");
  return time;
}

/// Straight code with a branch in each step, which no pass can fold.
template <int Steps> float mix(const float* in, float x) {
  if constexpr (Steps == 1)
    return x > *in ? x * *in : x + 1 / *in;
  else
    return mix<Steps - Steps / 2>(in + Steps / 2, mix<Steps / 2>(in, x));
}

template <int Steps> double compile_kernel_of(queue& q, const float* in, float* out) {
  const double time = milliseconds_for(
      [&] { q.parallel_for(1024, [=](sycl::id<1> i) { out[i] = mix<Steps>(in + i, 0); }).wait(); });
  require(out[5] == mix<Steps>(in + 5, 0), "kernel size");
  return time;
}

/// Calls `submit` that often, while a host task holds back all that follows it.
template <typename Submit> void while_blocked(queue& q, int count, Submit submit) {
  std::promise<void> go;
  q.submit([&](sycl::handler& h) { h.host_task([&] { go.get_future().wait(); }); });
  q.ext_oneapi_submit_barrier();
  for (int i = 0; i < count; ++i) submit();
  go.set_value();
  q.wait();
}

void use_allocations(queue& q, int count) {
  std::vector<int*> live(count);
  for (int*& data : live) data = sycl::malloc_shared<int>(16, q);
  for (int* data : live) q.single_task([=] { *data = 7; });
  q.wait();
  require(*live.front() == 7 && *live.back() == 7, "allocations");
  for (int* data : live) sycl::free(data, q);
}

/// They overlap by half if `stride` is 1.
void use_buffers(queue& q, int count, int stride) {
  const std::vector<int> values(2 * count + 2, 1);
  std::vector<sycl::buffer<int>> live;
  live.reserve(count);
  for (int i = 0; i < count; ++i) live.emplace_back(&values[i * stride], 2);
  int* sum = sycl::malloc_shared<int>(1, q);
  *sum = 0;
  for (sycl::buffer<int>& buffer : live)
    q.submit([&](sycl::handler& h) {
      const sycl::accessor in(buffer, h, sycl::read_only);
      h.single_task([=] { *sum += in[1]; });
    });
  q.wait();
  require(*sum == count, "buffers");
  sycl::free(sum, q);
}

} // namespace

int main() {
  queue q{sycl::property::queue::in_order()}, unordered;
  int* sum = sycl::malloc_shared<int>(1, q);
  float* in = sycl::malloc_shared<float>(4096, q);
  float* out = sycl::malloc_shared<float>(1024, q);
  std::fill_n(in, 4096, 1.0F);
  launch_new_kernels<1>(q, sum, std::make_integer_sequence<int, 2>());

  const double few = launch_new_kernels<100>(q, sum, std::make_integer_sequence<int, 20>());
  print_row("kernels, compiled and run", 20, few,
            launch_new_kernels<1000>(q, sum, std::make_integer_sequence<int, 200>()));
  const double short_one = compile_kernel_of<200>(q, in, out);
  print_row("steps in a kernel, compiled", 200, short_one, compile_kernel_of<2000>(q, in, out));

  compare("launches in a stream", 10'000, [&](int count) {
    for (int i = 0; i < count; ++i) add<1>(q, sum);
    q.wait();
  });
  compare("launches held back", 10'000,
          [&](int count) { while_blocked(q, count, [&] { add<1>(q, sum); }); });
  compare("barriers held back", 1'000, [&](int count) {
    while_blocked(unordered, count, [&] { unordered.ext_oneapi_submit_barrier(); });
  });
  compare("live allocations", 10'000, [&](int count) { use_allocations(q, count); });
  compare("live buffers", 1'000, [&](int count) { use_buffers(q, count, 2); });
  compare("live buffers that overlap", 100, [&](int count) { use_buffers(q, count, 1); });
}
