// Graphs, allocation in queue order and the enqueue functions, with real kernels.
#include "host_errors.hpp"
#include "kernel_support.hpp"

#include <fstream>
#include <numeric>
#include <sstream>
#include <unistd.h>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
namespace option = experimental::property::graph;
using experimental::command_graph;
using experimental::dynamic_parameter;
using experimental::node;
using experimental::node_type;
using std::size_t;
using sycl::handler;

constexpr size_t count = 96;
constexpr auto on_device = sycl::usm::alloc::device;

class Graphs : public KernelTest {
protected:
  void run(const command_graph<experimental::graph_state::executable>& executable) {
    queue.ext_oneapi_graph(executable).wait_and_throw();
  }

  command_graph<> graph{queue, option::assume_buffer_outlives_graph()};
};

TEST_F(Graphs, EveryKindOfCommandRunsAtEachExecutionAndNotBefore) {
  int *in = filled(count, 0), *out = filled(count, 0), *total = filled(1, 0);
  std::vector<int> totals;
  graph.begin_recording(queue);
  auto* scratch = static_cast<int*>(experimental::async_malloc(queue, on_device, 4 * count));
  queue.prefetch(in, 4 * count);
  queue.mem_advise(in, 4 * count, 0);
  queue.memset(total, 0, 4);
  queue.fill(scratch, 10, count);
  queue.parallel_for(count, sycl::reduction(total, sycl::plus()),
                     [=](size_t i, auto& sum) { sum += scratch[i] += in[i]; });
  queue.copy(scratch, out, count);
  experimental::async_free(queue, scratch);
  queue.submit([&](handler& group) { group.host_task([&, total] { totals.push_back(*total); }); });
  queue.submit([&](handler& group) {
    group.host_task([&](sycl::interop_handle) { totals.push_back(-1); });
  });
  queue.submit([&](handler& group) {
    group.ext_codeplay_enqueue_native_command([&](sycl::interop_handle) { totals.push_back(-2); });
  });
  graph.end_recording();

  std::vector<node_type> types;
  for (const node& each : graph.get_nodes()) types.push_back(each.get_type());
  EXPECT_EQ(types, (std::vector{node_type::async_malloc, node_type::prefetch, node_type::memadvise,
                                node_type::memset, node_type::memfill, node_type::kernel,
                                node_type::memcpy, node_type::async_free, node_type::host_task,
                                node_type::host_task, node_type::native_command}));
  const auto executable = graph.finalize();
  queue.wait();
  EXPECT_EQ(out[0], 0);
  sycl::queue unordered(queue.get_device());
  for (int round = 1; round <= 2; ++round) {
    std::fill_n(in, count, round);
    (round == 1 ? queue : unordered).ext_oneapi_graph(executable).wait_and_throw();
    EXPECT_TRUE(holds(out, count, [&](size_t) { return 10 + round; }));
  }
  EXPECT_EQ(totals, (std::vector<int>{11 * count, -1, -2, 12 * count, -1, -2}));
}

TEST_F(Graphs, BuffersFollowTheHostBetweenExecutions) {
  sycl::buffer<int> data(count), sum(1);
  std::vector<int> copy(count);
  int seen = 0;
  sycl::accessor placeholder(data);
  const auto twice = [=](size_t i) { placeholder[i] *= 2; };
  EXPECT_TRUE(fails_with(sycl::errc::kernel_argument, "placeholder", [&] {
    graph.add([&](handler& group) { group.parallel_for(count, twice); });
  }));
  graph.add([&](handler& group) {
    group.require(placeholder);
    group.parallel_for(count, twice);
  });
  graph.add([&](handler& group) { group.fill(sycl::accessor(sum, group), 0); });
  graph.add([&](handler& group) {
    const sycl::accessor in(data, group, sycl::read_only);
    group.parallel_for(count, sycl::reduction(sum, group, sycl::plus()),
                       [=](size_t i, auto& total) { total += in[i]; });
  });
  graph.add([&](handler& group) { group.copy(sycl::accessor(data, group), copy.data()); });
  graph.add([&](handler& group) {
    const sycl::accessor result(sum, group, sycl::read_only_host_task);
    group.host_task([&seen, result] { seen = result[0]; });
  });

  const auto executable = graph.finalize();
  for (const int first : {1, 100}) {
    if (const sycl::host_accessor values(data); true)
      std::iota(values.begin(), values.end(), first);
    run(executable);
    EXPECT_TRUE(holds(copy.data(), count, [&](size_t i) { return 2 * (first + i); }));
    EXPECT_EQ(seen, std::accumulate(copy.begin(), copy.end(), 0));
  }
}

struct Offset {
  int offset;
};
struct Store : Offset {
  void operator()(size_t i) const { out[i] = offset + factor * i; }

  char factor;
  int* out;
};

TEST_F(Graphs, DynamicParametersReplaceCapturesAndMembersOnceCommitted) {
  int *first = filled(count, 0), *second = filled(count, 0), *third = filled(count, 0);
  sycl::buffer<int> one(1), other(1);
  dynamic_parameter pointer(graph, first);
  dynamic_parameter step(graph, 1);
  dynamic_parameter base(graph, Offset{5});
  dynamic_parameter target(graph, sycl::accessor(one));
  graph.add([&](handler& group) {
    group.set_arg(0, pointer);
    group.set_arg(2, step);
    // Equal values must not be taken for the parameter.
    group.parallel_for(count,
                       [out = first, start = 1, by = 1](size_t i) { out[i] = start + by * i; });
  });
  graph.add([&](handler& group) {
    group.set_args(base);
    group.parallel_for(count, Store{{0}, 2, third});
  });
  graph.add([&](handler& group) {
    group.require(target);
    group.set_args(target, step);
    group.single_task([out = sycl::accessor(one), value = 0] { out[0] = value; });
  });
  auto executable = graph.finalize(option::updatable());
  pointer.update(second);
  step.update(3);
  base.update({7});
  target.update(sycl::accessor(other));

  run(executable);
  EXPECT_TRUE(holds(third, count, [](size_t i) { return 5 + 2 * i; }));
  executable.update(graph.get_nodes());
  run(executable);
  EXPECT_TRUE(holds(first, count, [](size_t i) { return 1 + i; }));
  EXPECT_TRUE(holds(second, count, [](size_t i) { return 1 + 3 * i; }));
  EXPECT_TRUE(holds(third, count, [](size_t i) { return 7 + 2 * i; }));
  EXPECT_EQ(one.get_host_access()[0], 1);
  EXPECT_EQ(other.get_host_access()[0], 3);

  for (const auto& [index, words] : {std::pair(2, "8 bytes, not 4"), std::pair(3, "has 3 members")})
    EXPECT_TRUE(fails_with(sycl::errc::kernel_argument, words, [&, index = index] {
      graph.add([&](handler& group) {
        group.set_arg(index, step);
        group.parallel_for(count, Store{});
      });
    }));
}

TEST_F(Graphs, RangesCanBeUpdated) {
  int *plain = filled(count, 0), *grouped = filled(count, 0), *nested = filled(count, 0);
  node a = graph.add([&](handler& group) { group.parallel_for(4, Store{{1}, 0, plain}); });
  node b = graph.add([&](handler& group) {
    group.parallel_for(sycl::nd_range<2>({2, 8}, {2, 4}), [=](sycl::nd_item<2> item) {
      grouped[item.get_global_linear_id()] = 10 * item.get_local_range(0) + item.get_local_range(1);
    });
  });
  node c = graph.add([&](handler& group) {
    group.parallel_for_work_group(sycl::range(1), sycl::range(4), [=](sycl::group<1> own) {
      own.parallel_for_work_item([&](sycl::h_item<1> item) { nested[item.get_global_id(0)] = 1; });
    });
  });
  auto executable = graph.finalize(option::updatable());
  a.update_nd_range(sycl::nd_range<1>(20, 5));
  b.update_nd_range(sycl::nd_range<2>({3, 16}, {3, 8}));
  c.update_range(sycl::range(3));
  executable.update({a, b, c});
  run(executable);
  EXPECT_TRUE(holds(plain, count, [](size_t i) { return i < 20; }));
  EXPECT_TRUE(holds(grouped, count, [](size_t i) { return i < 48 ? 38 : 0; }));
  EXPECT_TRUE(holds(nested, count, [](size_t i) { return i < 12; }));

  EXPECT_TRUE(fails_with(sycl::errc::nd_range, "does not divide",
                         [&] { b.update_nd_range(sycl::nd_range<2>({3, 16}, {2, 8})); }));
  b.update_range(sycl::range(6, 12));
  run(graph.finalize());
  EXPECT_TRUE(holds(grouped, count, [](size_t i) { return i < 72 ? 34 : 0; }));
}

TEST_F(Graphs, AnUpdateDoesNotSilentlyKeepAnOffset) {
  int* data = filled(count, 0);
  auto node = graph.add([&](handler& group) {
    group.parallel_for(sycl::nd_range<1>(8, 4, sycl::id<1>(16)),
                       [=](sycl::nd_item<1> item) { data[item.get_global_id(0)] = 1; });
  });
  EXPECT_TRUE(fails_with(sycl::errc::feature_not_supported, "replace an offset",
                         [&] { node.update_nd_range(sycl::nd_range<1>(16, 4)); }));
}

TEST_F(Graphs, ARangeKernelThatAsksForItsGroupGetsNewGroupsWithItsRange) {
  int* sizes = filled(count, 0);
  graph
      .add([&](handler& group) {
        group.parallel_for(8, [=](size_t i) {
          sizes[i] = sycl::ext::oneapi::this_work_item::get_nd_item<1>().get_local_range(0);
        });
      })
      .update_range(sycl::range(9));
  run(graph.finalize());
  EXPECT_TRUE(holds(sizes, count, [](size_t i) { return i < 9 ? 9 : 0; }));
}

TEST_F(Graphs, ANewRecordingUpdatesTheWholeGraph) {
  int* out = filled(count, 0);
  const auto record = [&](int offset, size_t size) {
    command_graph recorded(queue);
    recorded.begin_recording(queue);
    queue.parallel_for(size, Store{{offset}, 0, out});
    return recorded;
  };
  auto executable = record(1, count).finalize(option::updatable());
  queue.ext_oneapi_graph(executable);
  executable.update(record(2, 10));
  run(executable);
  EXPECT_TRUE(holds(out, count, [](size_t i) { return i < 10 ? 2 : 1; }));
}

TEST_F(Graphs, AStreamPrintsAtEachExecution) {
  graph.add([](handler& group) {
    const sycl::stream out(64, 64, group);
    group.single_task([=] { out << "again" << sycl::endl; });
  });
  const auto executable = graph.finalize();
  testing::internal::CaptureStdout();
  queue.ext_oneapi_graph(executable);
  run(executable);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "again\nagain\n");
}

TEST_F(Graphs, ProfilingSpansAllNodesAndMustBeAskedFor) {
  namespace time = sycl::info::event_profiling;
  std::uint64_t middle = 0;
  int* out = filled(count, 0);
  sycl::queue profiled(queue.get_device(), sycl::property::queue::enable_profiling());
  graph.begin_recording(queue);
  queue.parallel_for(count, Store{{1}, 0, out});
  queue.submit([&](handler& group) {
    group.host_task([&] {
      middle = profiled.submit([](handler&) {}).get_profiling_info<time::command_submit>();
    });
  });
  graph.end_recording();
  const sycl::event event = profiled.ext_oneapi_graph(graph.finalize(option::enable_profiling()));
  const std::uint64_t start = event.get_profiling_info<time::command_start>();
  EXPECT_LE(event.get_profiling_info<time::command_submit>(), start);
  EXPECT_LE(event.get_profiling_info<time::command_submit>(), middle);
  EXPECT_LT(start, event.get_profiling_info<time::command_end>());

  const sycl::event untimed = profiled.ext_oneapi_graph(graph.finalize());
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "graph::enable_profiling",
                         [&] { untimed.get_profiling_info<time::command_end>(); }));
  untimed.wait();
}

TEST_F(Graphs, ItPrintsAsDot) {
  graph.add([&](handler& group) { group.parallel_for(count, Store{{255}, 0, nullptr}); },
            experimental::property::node::depends_on(graph.add()));
  const std::string path = testing::TempDir() + std::to_string(getpid()) + "graph.dot";
  graph.print_graph(path, true);
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  for (const char* part : {"1: kernel\\nStore", "range: 96", "0: 4 bytes, 0xff", "0 -> 1;"})
    EXPECT_NE(text.str().find(part), std::string::npos) << text.str();
}

TEST_F(Graphs, MemoryThatStartsAsZerosIsZeroedAtEachFinalize) {
  const experimental::memory_pool pool(queue, on_device,
                                       experimental::property::memory_pool::zero_init());
  int* out = filled(1, 0);
  const auto count_runs = [&] {
    auto* runs = static_cast<int*>(experimental::async_malloc_from_pool(queue, 4, pool));
    experimental::single_task(queue, [=] { *out = ++*runs; });
    experimental::async_free(queue, runs);
  };
  count_runs();
  queue.wait();
  EXPECT_EQ(*out, 1);

  graph.begin_recording(queue);
  count_runs();
  graph.end_recording();
  for (int form = 0; form < 2; ++form) {
    const auto executable = graph.finalize();
    experimental::execute_graph(queue, executable);
    run(executable);
    EXPECT_EQ(*out, 2);
  }
}

class EnqueueFunctions : public KernelTest {};

TEST_F(EnqueueFunctions, EachTakesAQueueOrAHandler) {
  int *a = filled(count, -1), *b = filled(count, -1), *c = filled(count, -1), *total = filled(1, 0);
  experimental::memset(queue, a, 0, 4 * count);
  experimental::parallel_for(queue, 10, Store{{1}, 0, a});
  experimental::prefetch(queue, a, 4);
  experimental::mem_advise(queue, a, 4, 0);
  experimental::copy(queue, a, b, count);
  experimental::barrier(queue);
  experimental::submit(queue, [&](handler& group) { experimental::fill(group, c, 3, count); });
  experimental::parallel_for(queue, experimental::launch_config(sycl::range(5)), Store{{2}, 0, b});
  experimental::memcpy(queue, c, b, 4 * 12);
  const sycl::event summed = experimental::submit_with_event(queue, [&](handler& group) {
    experimental::nd_launch(
        group, sycl::nd_range<1>(count, 8),
        [=](sycl::nd_item<1> item, auto& sum) { sum += c[item.get_global_id(0)]; },
        sycl::reduction(total, sycl::plus()));
  });
  experimental::partial_barrier(queue, {summed});
  queue.wait();
  EXPECT_EQ(*total, 5 * 2 + 5 + 3 * (count - 12));
}

} // namespace
