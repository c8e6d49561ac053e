#include "runtime/graph/graph.hpp"

#include <sycl/ext/oneapi/experimental/graph.hpp>

#include <llvm/ADT/STLExtras.h>

namespace cliffless::graph {
namespace {

namespace property = sycl::ext::oneapi::experimental::property;

constinit std::atomic<std::uint64_t> graphs_made = 0;

[[noreturn]] void refuse(const char* reason) { throw sycl::exception(sycl::errc::invalid, reason); }

/// Calls `visit` with each buffer and each access to it, those of subgraphs too.
void for_each_access(const Action& action,
                     const std::function<void(Buffer&, const Action::Access&)>& visit) {
  for (const Action::Access& access : action.accesses) {
    const std::shared_ptr<Buffer> buffer = access.accessor->buffer.lock();
    if (!buffer) refuse("the accessor's buffer has been destroyed");
    visit(*buffer, access);
  }
  if (action.subgraph)
    for (const Schedule::Step& step : action.subgraph->steps) for_each_access(*step.action, visit);
}

} // namespace

NodePtr node_of(const Event& event) {
  if (!event.is_recorded) refuse("the event was not recorded by a graph");
  NodePtr node = static_cast<const RecordedEvent&>(event).node.lock();
  if (!node) refuse("the event was recorded by a graph that has been destroyed");
  return node;
}

Graph::Graph(std::shared_ptr<Context> owner, Device& device, const sycl::property_list& properties)
    : id(GraphId{++graphs_made}), context(std::move(owner)), device(device),
      checks_cycles_(!properties.has_property<property::graph::no_cycle_check>()),
      allows_buffers_(properties.has_property<property::graph::assume_buffer_outlives_graph>()),
      memory_(std::make_shared<OwnedMemory>(device, context->id)) {
  context->check_member(device);
  if (properties.has_property<property::graph::enable_native_recording>())
    throw sycl::exception(sycl::errc::feature_not_supported, "no back end records graphs natively");
  is_in_use = true;
}

std::shared_ptr<Graph> Graph::create(std::shared_ptr<Context> context, Device& device,
                                     const sycl::property_list& properties) {
  // Now, so that its work at exit comes after the destructor of any global that holds this graph.
  scheduler();
  auto graph = std::make_shared<Graph>(std::move(context), device, properties);
  // A deleter lives as long as any weak reference, so it must reset its capture itself.
  std::shared_ptr<Graph> reference(graph.get(), [graph](Graph*) mutable {
    graph->end_recording();
    graph.reset();
  });
  graph->programs_reference_ = reference;
  return reference;
}

Queue& Graph::own_queue() {
  std::call_once(own_queue_made_, [&] {
    translated([&] { own_queue_.emplace(context, device, nullptr, sycl::property_list{}); });
  });
  return *own_queue_;
}

// From a command group to a node

/// The action's parameters count with their present values.
std::vector<Region> Graph::regions_of(const ActionPtr& action) const {
  const ActionPtr applied = Action::with_parameters_applied(action);
  if (!applied->accesses.empty() && !allows_buffers_)
    refuse("a graph can use buffers only with property::graph::assume_buffer_outlives_graph");
  applied->check_placeholders();
  std::vector<Region> regions;
  for_each_access(*applied, [&](Buffer& buffer, const Action::Access& access) {
    regions.push_back(
        {buffer.storage.get(), buffer.offset, buffer.offset + buffer.bytes, access.writes});
  });
  return regions;
}

Graph::Captured Graph::capture(CommandGroup& group) {
  if (group.notes().builder && group.type == NodeType::ext_oneapi_barrier)
    refuse("a barrier can only be recorded: add a node with depends_on_all_leaves instead");
  auto action = std::make_shared<Action>(group);
  if (const std::shared_ptr<ExecutableGraph>& subgraph = group.notes().subgraph)
    action->subgraph = subgraph->as_subgraph();
  return {action, regions_of(action)};
}

NodeList Graph::dependencies_of(CommandGroup& group) const {
  NodeList nodes = group.notes().predecessors;
  for (const EventPtr& event : group.dependencies()) {
    if (!event->is_recorded && !event->device && event->is_done()) continue; // sycl::event()
    const NodePtr node = event->is_recorded ? node_of(*event) : nullptr;
    if (!node || &node->graph != this)
      refuse("a node can depend only on events that were recorded by its own graph");
    nodes.push_back(node.get());
  }
  return nodes;
}

Node& Graph::insert(const Captured& captured, NodeList predecessors) {
  const auto& [action, regions] = captured;
  llvm::append_range(predecessors, topology_.conflicts_with(regions));
  has_memory_nodes_ |=
      action->type == NodeType::async_malloc || action->type == NodeType::async_free;
  return topology_.add(*this, std::make_shared<Alternatives>(std::vector{action}),
                       normalized(std::move(predecessors)), regions);
}

// Explicit building

void Graph::check_not_recording() const {
  if (!recording_scope_.expired())
    refuse("nodes and edges cannot be added to a graph while it records a queue");
}

NodeList Graph::predecessors_in(const sycl::property_list& properties) {
  NodeList nodes;
  if (properties.has_property<property::node::depends_on>()) {
    const auto given = properties.get_property<property::node::depends_on>();
    for (const std::shared_ptr<const void>& node : sycl::detail::Internals::state(given))
      nodes.push_back(static_cast<Node*>(const_cast<void*>(node.get())));
  }
  if (!llvm::all_of(nodes, [&](const Node* node) { return &node->graph == this; }))
    refuse("a node cannot depend on one of another graph");
  const std::lock_guard lock(graph_mutex);
  check_not_recording();
  if (properties.has_property<property::node::depends_on_all_leaves>())
    llvm::append_range(nodes, topology_.leaves());
  return nodes;
}

NodePtr Graph::add(const GroupFunction& define, const sycl::property_list& properties) {
  CommandGroup group(own_queue());
  group.notes().builder = this;
  group.notes().predecessors = predecessors_in(properties);
  define(group);
  NodeList predecessors = dependencies_of(group);
  const Captured captured = translated([&] { return capture(group); });
  std::unique_lock lock(graph_mutex);
  check_not_recording();
  Node& node = insert(captured, std::move(predecessors));
  lock.unlock();
  if (group.notes().freed) memory_->end_free(group.notes().freed, node);
  return share(node);
}

DynamicGroup Graph::capture(std::span<const GroupFunction> alternatives) {
  if (alternatives.empty()) refuse("a dynamic command group needs at least one function");
  DynamicGroup result{shared_from_this()};
  std::vector<ActionPtr>& actions = result.alternatives->actions;
  for (const GroupFunction& define : alternatives) {
    CommandGroup group(own_queue());
    group.notes().builder = this;
    define(group);
    if ((group.type != NodeType::kernel && group.type != NodeType::host_task) ||
        (!actions.empty() && actions.front()->type != group.type))
      refuse("the functions of a dynamic command group must be all kernels or all host tasks");
    result.dependencies.push_back(dependencies_of(group));
    actions.push_back(translated([&] { return capture(group); }).action);
  }
  return result;
}

NodePtr Graph::add(const DynamicGroup& group, const sycl::property_list& properties) {
  if (group.graph.get() != this) refuse("the dynamic command group belongs to another graph");
  NodeList predecessors = predecessors_in(properties);
  std::unique_lock lock(graph_mutex);
  const std::vector<ActionPtr> actions = group.alternatives->actions;
  lock.unlock();
  std::vector<std::vector<Region>> regions;
  regions.reserve(actions.size());
  for (const ActionPtr& action : actions) regions.push_back(regions_of(action));

  lock.lock();
  check_not_recording();
  std::optional<NodeList> common;
  std::vector<Region> all_regions;
  for (auto [nodes, own_regions] : llvm::zip(group.dependencies, regions)) {
    NodeList own = topology_.conflicts_with(own_regions);
    llvm::append_range(own, nodes);
    own = normalized(std::move(own));
    if (common && own != *common)
      refuse("the functions of a dynamic command group must all have the same dependencies");
    common = std::move(own);
    llvm::append_range(all_regions, own_regions);
  }
  llvm::append_range(predecessors, *common);
  return share(
      topology_.add(*this, group.alternatives, normalized(std::move(predecessors)), all_regions));
}

void Graph::make_edge(Node& from, Node& to) {
  const std::lock_guard lock(graph_mutex);
  check_not_recording();
  if (&from.graph != this || &to.graph != this) refuse("an edge needs two nodes of this graph");
  if (&from == &to) refuse("an edge cannot lead from a node to itself");
  if (checks_cycles_ && leads_to(to, from)) refuse("the edge would form a cycle");
  connect(from, to);
}

// Recording

std::shared_ptr<Graph> Graph::recorder_of(const Queue& queue) {
  const std::lock_guard lock(graph_mutex);
  const Graph* recorder = queue.recorder;
  return recorder ? recorder->programs_reference_.lock() : nullptr;
}

std::shared_ptr<Graph> Graph::destination_of(CommandGroup& group) {
  if (group.has_notes() && group.notes().builder) return group.notes().builder->shared_from_this();
  if (group.queue().recorder)
    if (std::shared_ptr<Graph> recorder = recorder_of(group.queue())) return recorder;
  for (const EventPtr& event : group.dependencies())
    if (event->is_recorded) {
      std::shared_ptr<Graph> graph = node_of(*event)->graph.shared_from_this();
      const std::lock_guard lock(graph_mutex);
      if (graph->recording_scope_.expired())
        refuse("a command cannot depend on a recorded event once its graph has stopped recording");
      return graph;
    }
  return nullptr;
}

void Graph::check_recordable(const Queue& queue) const {
  if (queue.context != context || &queue.device != &device)
    refuse("the queue has another device or context than the graph");
  if (queue.recorder) refuse("the queue is already being recorded");
}

Graph::Recording& Graph::start_recording(const std::shared_ptr<Queue>& queue) {
  std::erase_if(recordings_, [](const auto& entry) { return entry.first.expired(); });
  Recording& recording = recordings_[queue];
  recording.scope = recording_scope_.lock();
  if (!recording.scope) recording_scope_ = recording.scope = std::make_shared<char>();
  recording.queue = queue;
  queue->recorder = this;
  return recording;
}

void Graph::begin_recording(std::span<const std::shared_ptr<Queue>> queues) {
  const std::lock_guard lock(graph_mutex);
  for (const std::shared_ptr<Queue>& queue : queues) check_recordable(*queue);
  for (const std::shared_ptr<Queue>& queue : queues) start_recording(queue);
}

/// The caller's references keep the queues from being destroyed under the lock.
void Graph::end_recording(std::span<const std::shared_ptr<Queue>> queues) {
  const std::lock_guard lock(graph_mutex);
  for (const std::shared_ptr<Queue>& queue : queues)
    if (queue->recorder && queue->recorder != this)
      refuse("the queue is being recorded by another graph");
  for (const std::shared_ptr<Queue>& queue : queues)
    if (queue->recorder.exchange(nullptr)) recordings_.at(queue).stop();
}

void Graph::end_recording() {
  std::vector<std::shared_ptr<Queue>> queues;
  const std::lock_guard lock(graph_mutex);
  for (Recording& recording : llvm::make_second_range(recordings_))
    if (recording.queue) {
      queues.emplace_back(recording.queue)->recorder = nullptr;
      recording.stop();
    }
}

EventPtr Graph::record(CommandGroup& group, const std::shared_ptr<Queue>& queue) {
  NodeList predecessors = dependencies_of(group);
  const Captured captured = capture(group);
  std::vector<std::shared_ptr<Storage>> used;
  for_each_access(*captured.action, [&](Buffer& buffer, const Action::Access&) {
    if (buffer.will_write_back())
      refuse("a graph cannot record a command on a buffer that writes back: call "
             "set_write_back(false)");
    used.push_back(buffer.storage);
  });

  std::unique_lock lock(graph_mutex);
  if (queue->recorder != this) {
    if (recording_scope_.expired()) refuse("the graph has stopped recording meanwhile");
    check_recordable(*queue);
    start_recording(queue);
  }
  Recording& recording = recordings_.at(queue);
  if (recording.barrier) predecessors.push_back(recording.barrier);
  if (group.barrier() == Barrier::after_all) llvm::append_range(predecessors, recording.leaves);
  Node& node = insert(captured, std::move(predecessors));
  for (Node* predecessor : node.predecessors) recording.leaves.erase(predecessor);
  recording.leaves.insert(&node);
  if (queue->is_in_order() || group.barrier() != Barrier::none) recording.barrier = &node;
  const std::weak_ptr<const void> scope = recording_scope_;
  lock.unlock();

  if (group.notes().freed) memory_->end_free(group.notes().freed, node);
  for (const std::shared_ptr<Storage>& storage : used) {
    const std::lock_guard buffer_lock(buffer_graph_mutex);
    storage->recording = scope;
  }
  const auto event = std::make_shared<RecordedEvent>(share(node));
  event->device = &device;
  return event;
}

// Memory

void* Graph::allocate(CommandGroup& group, std::size_t bytes, bool is_zeroed) {
  group.set_operation<Marker>();
  std::optional<llvm::DenseSet<const Node*>> ancestry;
  NodeList predecessors = dependencies_of(group);
  return memory_->allocate(bytes, is_zeroed, [&](const Node& other) {
    if (!ancestry) {
      const std::lock_guard lock(graph_mutex);
      for (const Recording& recording : llvm::make_second_range(recordings_))
        if (recording.queue.get() == &group.queue() && recording.barrier)
          predecessors.push_back(recording.barrier);
      ancestry = ancestry_of(predecessors);
    }
    return ancestry->contains(&other);
  });
}

void Graph::free(CommandGroup& group, void* address) {
  group.set_operation<Marker>();
  if (address) memory_->begin_free(address);
  group.notes().freed = address;
}

/// An earlier executable form may still be running.
void Graph::zero_memory() {
  for (const OwnedMemory::Block& block : memory_->blocks()) {
    if (!block.is_zeroed) continue;
    CommandGroup group(own_queue());
    group.set_operation<Fill>(Operand{nullptr, block.address, {block.bytes}}, Bytes("", 1));
    if (memory_->latest_execution) group.depend_on(memory_->latest_execution);
    memory_->latest_execution = group.submit();
  }
}

// Finalization

Snapshot Graph::snapshot() {
  std::unique_lock lock(graph_mutex);
  Snapshot result{id, context, &device, topology_.schedule(),
                  has_memory_nodes_ ? memory_ : nullptr};
  lock.unlock();
  for (Schedule::Step& step : result.schedule.steps)
    step.action = Action::with_parameters_applied(std::move(step.action));
  return result;
}

std::shared_ptr<ExecutableGraph> Graph::finalize(const sycl::property_list& properties) {
  Snapshot contents = snapshot();
  const bool owns_memory = contents.memory != nullptr;
  auto executable = std::make_shared<ExecutableGraph>(std::move(contents), properties);
  if (owns_memory) {
    std::unique_lock lock(graph_mutex);
    if (!executable_.expired())
      refuse("a graph that allocates memory can have only one executable form at a time");
    executable_ = executable;
    lock.unlock();
    zero_memory();
  }
  return executable;
}

} // namespace cliffless::graph
