// The edges of graphs, their order in queues, and their errors. See also sycl/kernel_graphs.cpp.
#include "../sycl/host_errors.hpp"
#include "helpers.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/host_accessor.hpp>

#include <thread>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
namespace option = experimental::property::graph;
using experimental::command_graph;
using experimental::node;
using experimental::node_type;
using experimental::queue_state;
using experimental::property::node::depends_on;
using Nodes = std::vector<node>;

constexpr auto on_device = sycl::usm::alloc::device;

#define EXPECT_INVALID(words, ...)                                                                 \
  EXPECT_TRUE(fails_with(sycl::errc::invalid, words, [&] { __VA_ARGS__; }))

node node_of(const sycl::event& event) { return node::get_node_from_event(event); }

class Graph : public testing::Test {
protected:
  auto logging(int entry) {
    return [this, entry](sycl::handler& group) {
      group.single_task([log = &log, entry] { log->push_back(entry); });
    };
  }

  Log log;
  sycl::queue unordered{fake::near_device()}, ordered{fake::near_device(), in_order};
  command_graph<> graph{unordered};
};

TEST_F(Graph, NodesRunByTheirEdgesWhateverTheOrderOfAddition) {
  const node last = graph.add(logging(3)), first = graph.add(logging(1));
  const node task = graph.add(
      [&](sycl::handler& group) { group.host_task([&] { log.push_back(2); }); }, depends_on(first));
  const node empty = graph.add(depends_on(task, first));
  graph.make_edge(empty, last);
  graph.make_edge(empty, last);
  graph.add(logging(4), experimental::property::node::depends_on_all_leaves());
  EXPECT_EQ(graph.get_root_nodes(), Nodes{first});
  EXPECT_EQ(first.get_successors(), (Nodes{task, empty}));
  EXPECT_EQ(last.get_predecessors(), Nodes{empty});
  EXPECT_EQ(graph.get_nodes().size(), 5U);

  const auto executable = graph.finalize();
  graph.add(logging(9));
  EXPECT_TRUE(log.empty());
  for (sycl::queue queue : {unordered, ordered}) {
    queue.ext_oneapi_graph(executable).wait();
    EXPECT_EQ(std::exchange(log, {}), (Log{1, 2, 3, 4}));
  }
}

TEST_F(Graph, ItsEventEndsAfterEveryLeafAndItStartsAfterItsDependencies) {
  std::atomic<int> done = 0;
  for (int leaf = 0; leaf < 6; ++leaf)
    graph.add([&](sycl::handler& group) { group.host_task([&] { ++done; }); });
  for (const auto& executable : {graph.finalize(), command_graph(unordered).finalize()}) {
    const Gate gate(ordered);
    const sycl::event end = unordered.ext_oneapi_graph(executable, gate.event);
    EXPECT_EQ(status_of(end), Status::submitted);
    EXPECT_EQ(end.get_wait_list(), std::vector{gate.event});
    gate.open();
    end.wait();
    EXPECT_EQ(done, 6);
  }
}

TEST_F(Graph, ExecutionsFollowEachOtherAcrossQueuesAndKeepTheirVersion) {
  experimental::dynamic_command_group choice(graph, {logging(1), logging(2)});
  const node chosen = graph.add(choice);
  auto executable = graph.finalize(option::updatable());
  const Gate gate(ordered);
  ordered.ext_oneapi_graph(executable);
  choice.set_active_index(1);
  unordered.ext_oneapi_graph(executable);
  executable.update(chosen);
  const sycl::event end = unordered.ext_oneapi_graph(executable);
  gate.open();
  end.wait();
  EXPECT_EQ(log, (Log{1, 1, 2}));
}

TEST_F(Graph, NoOtherThreadsCommandLandsWithinIt) {
  graph.add(logging(2), depends_on(graph.add(logging(1))));
  const auto executable = graph.finalize();
  std::thread other;
  std::latch is_started(1);
  fake::before_next_command([&] {
    other = std::thread([&] {
      is_started.count_down();
      ordered.submit(logging(3));
    });
    is_started.wait();
    for (int turn = 0; turn < 100; ++turn) std::this_thread::yield();
  });
  ordered.ext_oneapi_graph(executable);
  other.join();
  ordered.wait();
  EXPECT_EQ(log, (Log{1, 2, 3}));
}

TEST_F(Graph, ASubgraphRunsInItsPlaceAndStillByItself) {
  command_graph child(fake::near_device());
  child.add(logging(3), depends_on(child.add(logging(2))));
  const auto inner = child.finalize();
  const node after = graph.add(logging(4));
  const node middle = graph.add([&](sycl::handler& group) { group.ext_oneapi_graph(inner); });
  graph.make_edge(graph.add(logging(1)), middle);
  graph.make_edge(middle, after);
  EXPECT_EQ(middle.get_type(), node_type::subgraph);
  unordered.ext_oneapi_graph(inner, unordered.ext_oneapi_graph(graph.finalize())).wait();
  EXPECT_EQ(log, (Log{1, 2, 3, 4, 2, 3}));
}

TEST_F(Graph, RecordingTakesEdgesFromOrderEventsAndBarriersAndSpreadsToOtherQueues) {
  graph.begin_recording(ordered);
  const sycl::event a = ordered.submit(logging(1)), b = ordered.submit(logging(2));
  EXPECT_EQ(unordered.ext_oneapi_get_state(), queue_state::executing);
  const sycl::event c = unordered.submit([&](sycl::handler& group) {
    logging(3)(group);
    group.depends_on({a, sycl::event()});
  });
  EXPECT_EQ(unordered.ext_oneapi_get_graph(), graph);
  const sycl::event d = unordered.submit(logging(4)),
                    barrier = unordered.ext_oneapi_submit_barrier();
  const sycl::event e = unordered.submit(logging(5));
  graph.end_recording();
  graph.begin_recording(ordered);
  const sycl::event f = ordered.submit(logging(6));
  graph.end_recording(ordered);

  EXPECT_EQ(graph.get_root_nodes(), (Nodes{node_of(a), node_of(d)}));
  EXPECT_EQ(node_of(a).get_successors(), (Nodes{node_of(b), node_of(c)}));
  EXPECT_EQ(node_of(barrier).get_predecessors(), (Nodes{node_of(c), node_of(d)}));
  EXPECT_EQ(node_of(e).get_predecessors(), Nodes{node_of(barrier)});
  EXPECT_EQ(node_of(f).get_predecessors(), Nodes{node_of(b)});
  unordered.wait();
  ordered.wait();
  EXPECT_TRUE(log.empty());
}

TEST_F(Graph, ItsLastCopyEndsItsRecordingsAndItsExecutableKeepsItsTasks) {
  auto owner = std::make_shared<int>(7);
  const std::weak_ptr<int> watcher = owner;
  std::optional<command_graph<experimental::graph_state::executable>> executable;
  std::optional<node> kept;
  {
    command_graph temporary(ordered);
    temporary.begin_recording(ordered);
    kept = node_of(host_task(ordered, [this, owner = std::move(owner)] { log.push_back(*owner); }));
    executable = temporary.finalize();
  }
  EXPECT_EQ(ordered.ext_oneapi_get_state(), queue_state::executing);
  EXPECT_EQ(kept->get_type(), node_type::host_task);
  kept.reset();
  const Gate gate(ordered);
  ordered.ext_oneapi_graph(*executable);
  executable.reset();
  gate.open();
  ordered.wait();
  EXPECT_EQ(log, Log{7});
  EXPECT_TRUE(watcher.expired());
}

TEST_F(Graph, AccessorsMakeEdgesWhereTheyConflict) {
  sycl::buffer<char> whole(512), low(whole, 0, 128), high(whole, 256, 128);
  command_graph with_buffers(unordered, option::assume_buffer_outlives_graph());
  const auto add = [&](sycl::buffer<char>& buffer, auto mode) {
    return with_buffers.add([&](sycl::handler& group) {
      group.single_task([access = sycl::accessor(buffer, group, mode)] {});
    });
  };
  const node first = add(low, sycl::write_only), second = add(high, sycl::write_only);
  const node reader = add(whole, sycl::read_only), other = add(low, sycl::read_only);
  EXPECT_EQ(reader.get_predecessors(), (Nodes{first, second}));
  EXPECT_EQ(other.get_predecessors(), Nodes{first});
  EXPECT_EQ(add(high, sycl::read_write).get_predecessors(), (Nodes{second, reader}));
}

TEST_F(Graph, ItsMemoryIsSharedByAllocationsThatFollowEachOther) {
  sycl::queue far(fake::far_device(), in_order);
  const int before = fake::counters().live_allocations;
  {
    command_graph owner(far);
    owner.begin_recording(far);
    void* first = experimental::async_malloc(far, on_device, 100);
    void* beside = experimental::async_malloc(far, on_device, 10);
    experimental::async_free(far, first);
    EXPECT_INVALID("no live allocation", experimental::async_free(far, first));
    EXPECT_EQ(experimental::async_malloc(far, on_device, 80), first);
    EXPECT_INVALID("a graph owns", sycl::free(beside, far));
    experimental::async_free(far, beside);
    owner.end_recording();
    owner.add([&](sycl::handler& group) {
      EXPECT_NE(experimental::async_malloc(group, on_device, 10), beside);
    });

    auto executable = owner.finalize(option::updatable());
    EXPECT_EQ(executable.get_required_mem_size(), 120U);
    EXPECT_INVALID("only one executable", owner.finalize());
    EXPECT_INVALID("allocates memory", executable.update(owner));
    EXPECT_INVALID("only kernels", executable.update(owner.get_nodes()));
    EXPECT_INVALID("node of another", command_graph(far).add([&](sycl::handler& group) {
      group.ext_oneapi_graph(executable);
    }));
  }
  EXPECT_EQ(fake::counters().live_allocations, before);
}

TEST_F(Graph, AFailedExecutionLeavesItUsable) {
  graph.add(logging(1));
  const auto executable = graph.finalize();
  fake::fail_next_launch();
  EXPECT_THROW(unordered.ext_oneapi_graph(executable), sycl::exception);
  unordered.ext_oneapi_graph(executable).wait();
  EXPECT_EQ(log, Log{1});
}

TEST_F(Graph, MisuseWhileBuildingIsRefused) {
  command_graph other(unordered, option::no_cycle_check());
  const node a = graph.add(), b = graph.add(depends_on(a)), foreign = other.add();
  EXPECT_INVALID("cycle", graph.make_edge(b, a));
  EXPECT_INVALID("to itself", graph.make_edge(a, a));
  EXPECT_INVALID("nodes of this graph", graph.make_edge(a, foreign));
  EXPECT_INVALID("another graph", graph.add(depends_on(foreign)));
  other.make_edge(other.add(depends_on(foreign)), foreign);
  EXPECT_INVALID("cycle", other.finalize());
  EXPECT_INVALID("does not contain", command_graph(unordered.get_context(), fake::far_device()));
  EXPECT_TRUE(fails_with(sycl::errc::feature_not_supported, "natively",
                         [&] { command_graph(unordered, option::enable_native_recording()); }));

  sycl::buffer<int> buffer(1);
  int cell = 0;
  using Group = sycl::handler&;
  EXPECT_INVALID("assume_buffer_outlives_graph",
                 graph.add([&](Group group) { group.fill(buffer.get_access(group), 0); }));
  EXPECT_INVALID("only be recorded", graph.add([](Group group) { group.ext_oneapi_barrier(); }));
  EXPECT_INVALID("2-D",
                 graph.add([&](Group group) { group.ext_oneapi_memset2d(&cell, 1, 0, 1, 1); }));
  EXPECT_INVALID(".dot file", graph.print_graph("graph.txt"));
  EXPECT_INVALID("cannot write", graph.print_graph("/absent/graph.dot"));
  EXPECT_INVALID("another device",
                 sycl::queue(fake::far_device()).ext_oneapi_graph(graph.finalize()));
  EXPECT_EQ(graph.get_nodes().size(), 2U);
}

TEST_F(Graph, MisuseWhileRecordingIsRefused) {
  command_graph recorder(ordered, option::assume_buffer_outlives_graph());
  const sycl::event real = ordered.single_task([] {});
  EXPECT_INVALID("not being recorded", ordered.ext_oneapi_get_graph());
  EXPECT_INVALID("not recorded", node_of(real));
  EXPECT_INVALID("another device",
                 recorder.begin_recording({ordered, sycl::queue(fake::far_device())}));
  recorder.begin_recording(ordered);
  EXPECT_INVALID("already", graph.begin_recording(ordered));
  EXPECT_INVALID("another graph", graph.end_recording(ordered));
  EXPECT_INVALID("while it records", recorder.add());
  EXPECT_INVALID("while a graph records", ordered.wait());
  EXPECT_INVALID("its own graph", ordered.single_task(real, [] {}));
  const sycl::event recorded = ordered.single_task([] {});
  EXPECT_INVALID("stands for a node", recorded.wait());
  EXPECT_INVALID("stands for a node", status_of(recorded));
  EXPECT_INVALID("stands for a node",
                 recorded.get_profiling_info<sycl::info::event_profiling::command_end>());

  int cell = 0;
  sycl::buffer buffer(&cell, sycl::range(1));
  const auto fill = [&](sycl::handler& group) { group.fill(buffer.get_access(group), 1); };
  EXPECT_INVALID("writes back", ordered.submit(fill));
  buffer.set_write_back(false);
  ordered.submit(fill);
  EXPECT_INVALID("recording commands", buffer.get_host_access());
  recorder.end_recording();
  EXPECT_EQ(buffer.get_host_access()[0], 0);
  EXPECT_INVALID("stopped recording", ordered.single_task(recorded, [] {}));
}

TEST_F(Graph, MisuseOfUpdatesIsRefused) {
  using Choice = experimental::dynamic_command_group;
  using Group = sycl::handler&;
  const auto task = [](Group group) { group.host_task([] {}); };
  command_graph other(unordered);
  EXPECT_INVALID("at least one", Choice(graph, {}));
  EXPECT_INVALID("all kernels", Choice(graph, {logging(1), task}));
  EXPECT_INVALID("index 1", Choice(graph, {task}).set_active_index(1));
  EXPECT_INVALID("another graph", graph.add(Choice(other, {task})));
  graph.begin_recording(unordered);
  const sycl::event event = unordered.submit(logging(1));
  graph.end_recording();
  const auto later = [&](Group group) {
    group.depends_on(event);
    task(group);
  };
  EXPECT_INVALID("same dependencies", graph.add(Choice(graph, {task, later})));

  experimental::dynamic_parameter parameter(graph, 1);
  const auto with_parameter = [&](Group group) {
    group.set_arg(0, parameter);
    task(group);
  };
  EXPECT_INVALID("only a kernel's node", graph.add(with_parameter));
  EXPECT_INVALID("command_graph::add", unordered.submit(with_parameter));

  node kernel = node_of(event);
  EXPECT_INVALID("updatable", graph.finalize().update(kernel));
  auto executable = graph.finalize(option::updatable());
  EXPECT_INVALID("no part of it", executable.update(graph.add()));
  EXPECT_INVALID("other nodes", executable.update(graph));
  EXPECT_INVALID("another device", executable.update(command_graph(fake::far_device())));
  EXPECT_INVALID("1 dimensions, not 2", kernel.update_range(sycl::range(1, 1)));
  EXPECT_INVALID("has a range", graph.add().update_range(sycl::range(1)));
}

} // namespace
