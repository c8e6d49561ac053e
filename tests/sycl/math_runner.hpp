#pragma once

#include <sycl/sycl.hpp>

#include <gtest/gtest.h>

#include <vector>

namespace math_runner {

template <typename T> struct Results {
  std::vector<T> device, host;
};

/// Calls `function(x[i], y[i], out)` for each i, in one kernel and on the host. Each call writes
/// `outputs` results.
template <typename Out, typename In, typename Function>
Results<Out> run(const std::vector<In>& x, const std::vector<In>& y, std::size_t outputs,
                 Function function) {
  Results<Out> results{std::vector<Out>(x.size() * outputs), std::vector<Out>(x.size() * outputs)};
  for (std::size_t i = 0; i < x.size(); ++i) function(x[i], y[i], &results.host[i * outputs]);

  sycl::queue queue;
  In* in = sycl::malloc_device<In>(2 * x.size(), queue);
  Out* out = sycl::malloc_device<Out>(results.device.size(), queue);
  const std::size_t count = x.size();
  queue.copy(x.data(), in, count).wait();
  queue.copy(y.data(), in + count, count).wait();
  queue
      .parallel_for(sycl::range<1>(count),
                    [=](sycl::id<1> i) { function(in[i], in[count + i[0]], out + i[0] * outputs); })
      .wait_and_throw();
  queue.copy(out, results.device.data(), results.device.size()).wait();
  sycl::free(in, queue);
  sycl::free(out, queue);
  return results;
}

/// `checks(one, holds)` calls `holds(condition)` for each thing that must be true in a kernel and
/// on the host. `one` is 1, which the compiler cannot know.
template <typename Checks> void expect_all(Checks checks) {
  const auto first_failure = [checks](int one, int, int* line) {
    *line = 0;
    checks(one, [line](bool condition, int at = __builtin_LINE()) {
      if (!condition && *line == 0) *line = at;
    });
  };
  const auto lines = run<int, int>({1}, {1}, 1, first_failure);
  EXPECT_EQ(lines.device[0], 0) << "the check on this line fails in a kernel";
  EXPECT_EQ(lines.host[0], 0) << "the check on this line fails on the host";
}

} // namespace math_runner
