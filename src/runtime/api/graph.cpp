// The classes of sycl_ext_oneapi_graph, and what it adds to queues and handlers.
#include "runtime/graph/graph.hpp"

#include "runtime/graph/dot.hpp"

#include <sycl/ext/oneapi/experimental/graph.hpp>

#include <fstream>

CLIFFLESS_BEGIN_SYCL

using cliffless::translated;
using cliffless::graph::Graph;
using cliffless::graph::graph_mutex;
using cliffless::graph::Node;
using detail::Internals;

detail::DynamicParameter::DynamicParameter(cliffless::NativeArgument value)
    : Handle(std::make_shared<cliffless::graph::Parameter>(std::move(value))) {}

void detail::DynamicParameter::assign(cliffless::NativeArgument value) {
  state_->assign(std::move(value));
}

void handler::add_dynamic_argument(int index, const detail::DynamicParameter& parameter) {
  state_->notes().dynamic_arguments.push_back({index, Internals::state(parameter)});
}

void handler::require_dynamic(const detail::DynamicParameter& placeholder) {
  state_->notes().dynamic_accessors.push_back(Internals::state(placeholder));
}

void handler::ext_oneapi_graph(const detail::ExecutableGraph& graph) {
  Internals::state(graph)->check_usable(state_->queue());
  state_->set_operation<cliffless::Marker>();
  state_->type = cliffless::graph::NodeType::subgraph;
  state_->notes().subgraph = Internals::state(graph);
}

event queue::ext_oneapi_graph(const detail::ExecutableGraph& graph,
                              const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) { group.ext_oneapi_graph(graph); });
}

ext::oneapi::experimental::queue_state queue::ext_oneapi_get_state() const {
  using enum ext::oneapi::experimental::queue_state;
  return state_->recorder ? recording : executing;
}

detail::ModifiableGraph queue::ext_oneapi_get_graph() const {
  std::shared_ptr<Graph> recorder = Graph::recorder_of(*state_);
  if (!recorder) throw exception(errc::invalid, "the queue is not being recorded");
  return Internals::wrap<detail::ModifiableGraph>(std::move(recorder));
}

namespace ext::oneapi::experimental {
namespace {

using Modifiable = command_graph<graph_state::modifiable>;
using Executable = command_graph<graph_state::executable>;

node handle_of(const Node& state) {
  return Internals::wrap<node>(state.graph.share(const_cast<Node&>(state)));
}

std::vector<node> neighbours(const cliffless::graph::NodeList& nodes) {
  const std::lock_guard lock(graph_mutex);
  std::vector<node> handles;
  for (const Node* each : nodes) handles.push_back(handle_of(*each));
  return handles;
}

std::vector<node> nodes_of(const Graph& graph, bool only_roots) {
  const std::lock_guard lock(graph_mutex);
  std::vector<node> handles;
  for (const Node& each : graph.nodes())
    if (!only_roots || each.predecessors.empty()) handles.push_back(handle_of(each));
  return handles;
}

cliffless::graph::ActionPtr action_of(const Node& state) {
  const std::lock_guard lock(graph_mutex);
  return state.alternatives->current();
}

std::vector<std::shared_ptr<cliffless::Queue>> states_of(const std::vector<queue>& queues) {
  std::vector<std::shared_ptr<cliffless::Queue>> states;
  states.reserve(queues.size());
  for (const queue& each : queues) states.push_back(Internals::state(each));
  return states;
}

Graph::GroupFunction with_handler(std::function<void(handler&)> function) {
  return [function = std::move(function)](cliffless::CommandGroup& group) {
    auto collector = Internals::wrap<handler>(&group);
    function(collector);
  };
}

cliffless::graph::DynamicGroup
capture(Graph& graph, const std::vector<std::function<void(handler&)>>& functions) {
  std::vector<Graph::GroupFunction> alternatives;
  alternatives.reserve(functions.size());
  for (const auto& function : functions) alternatives.push_back(with_handler(std::ref(function)));
  return graph.capture(alternatives);
}

} // namespace

// Nodes

node::node(Internals, std::shared_ptr<Node> state) : Handle(std::move(state)) {}

node_type node::get_type() const { return state_->type; }
std::vector<node> node::get_predecessors() const { return neighbours(state_->predecessors); }
std::vector<node> node::get_successors() const { return neighbours(state_->successors); }

node node::get_node_from_event(const event& recorded) {
  return Internals::wrap<node>(cliffless::graph::node_of(*Internals::state(recorded)));
}

void node::set_range(const cliffless::NativeRange& extent) {
  std::unique_lock lock(graph_mutex);
  cliffless::graph::ActionPtr& slot = state_->alternatives->current();
  const cliffless::graph::ActionPtr former = slot;
  lock.unlock();
  auto changed = translated([&] { return former->with_range(extent, state_->graph.device); });
  const std::lock_guard again(graph_mutex);
  slot.swap(changed);
}

dynamic_command_group::dynamic_command_group(
    const Modifiable& graph, const std::vector<std::function<void(handler&)>>& functions)
    : Handle(std::make_shared<cliffless::graph::DynamicGroup>(
          capture(*Internals::state(graph), functions))) {}

std::size_t dynamic_command_group::get_active_index() const {
  const std::lock_guard lock(graph_mutex);
  return state_->alternatives->active;
}

void dynamic_command_group::set_active_index(std::size_t index) {
  if (const std::size_t count = state_->dependencies.size(); index >= count)
    throw exception(errc::invalid, "the dynamic command group has " + std::to_string(count) +
                                       " functions, and none with the index " +
                                       std::to_string(index));
  const std::lock_guard lock(graph_mutex);
  state_->alternatives->active = index;
}

// Modifiable graphs

Modifiable::command_graph(Internals, std::shared_ptr<Graph> state) : Handle(std::move(state)) {}

Modifiable::command_graph(const context& owner, const device& target,
                          const property_list& properties)
    : Handle(Graph::create(Internals::state(owner), *Internals::state(target), properties)) {}

Modifiable::command_graph(const queue& example, const property_list& properties)
    : command_graph(example.get_context(), example.get_device(), properties) {}

Modifiable::command_graph(const device& target, const property_list& properties)
    : Handle(Graph::create(cliffless::platform_of(*Internals::state(target)).default_context,
                           *Internals::state(target), properties)) {}

Executable Modifiable::finalize(const property_list& properties) const {
  return Internals::wrap<Executable>(translated([&] { return state_->finalize(properties); }));
}

void Modifiable::begin_recording(const queue& source, const property_list&) {
  state_->begin_recording({&Internals::state(source), 1});
}
void Modifiable::begin_recording(const std::vector<queue>& sources, const property_list&) {
  state_->begin_recording(states_of(sources));
}
void Modifiable::end_recording() { state_->end_recording(); }
void Modifiable::end_recording(const queue& source) {
  state_->end_recording({&Internals::state(source), 1});
}
void Modifiable::end_recording(const std::vector<queue>& sources) {
  state_->end_recording(states_of(sources));
}

node Modifiable::add(const property_list& properties) {
  return add([](handler&) {}, properties);
}

node Modifiable::add_group(void* function, void (*call)(void*, handler&),
                           const property_list& properties) {
  return Internals::wrap<node>(
      state_->add(with_handler([=](handler& group) { call(function, group); }), properties));
}

node Modifiable::add(const dynamic_command_group& alternatives, const property_list& properties) {
  return Internals::wrap<node>(state_->add(*Internals::state(alternatives), properties));
}

void Modifiable::make_edge(const node& from, const node& to) {
  state_->make_edge(*Internals::state(from), *Internals::state(to));
}

void Modifiable::print_graph(const std::string& path, bool verbose) const {
  if (!path.ends_with(".dot"))
    throw exception(errc::invalid, "a graph can be printed only to a .dot file, not to " + path);
  const std::string text = cliffless::graph::to_dot(state_->snapshot().schedule, verbose);
  if (!(std::ofstream(path) << text << std::flush))
    throw exception(errc::invalid, "cannot write the graph to " + path);
}

std::vector<node> Modifiable::get_nodes() const { return nodes_of(*state_, /*only_roots=*/false); }
std::vector<node> Modifiable::get_root_nodes() const {
  return nodes_of(*state_, /*only_roots=*/true);
}

// Executable graphs

Executable::command_graph(Internals, std::shared_ptr<cliffless::graph::ExecutableGraph> state)
    : Handle(std::move(state)) {}

void Executable::update(const node& changed) { update(std::vector{changed}); }

void Executable::update(const std::vector<node>& changed) {
  std::vector<cliffless::graph::ExecutableGraph::Change> changes;
  for (const node& each : changed) {
    const Node& state = *Internals::state(each);
    changes.push_back({state.graph.id, state.number,
                       cliffless::graph::Action::with_parameters_applied(action_of(state))});
  }
  state_->update(std::move(changes));
}

void Executable::update(const Modifiable& source) {
  state_->update(Internals::state(source)->snapshot());
}

std::size_t Executable::get_required_mem_size() const noexcept { return state_->owned_bytes(); }

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
