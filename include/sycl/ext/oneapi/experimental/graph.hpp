// sycl_ext_oneapi_graph: commands that are described once and submitted many times.
#pragma once

#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_GRAPH 1

namespace cliffless::graph {
struct DynamicGroup;
class ExecutableGraph;
class Graph;
struct Node;
class Parameter;
} // namespace cliffless::graph

CLIFFLESS_BEGIN_SYCL

namespace detail {

class CLIFFLESS_API DynamicParameter
    : public Handle<DynamicParameter, std::shared_ptr<cliffless::graph::Parameter>> {
protected:
  explicit DynamicParameter(cliffless::NativeArgument value);
  void assign(cliffless::NativeArgument value);
};

} // namespace detail

namespace ext::oneapi::experimental {

class CLIFFLESS_API node : public detail::Handle<node, std::shared_ptr<cliffless::graph::Node>> {
public:
  node_type get_type() const;
  std::vector<node> get_predecessors() const;
  std::vector<node> get_successors() const;
  static node get_node_from_event(const event& recorded);

  template <int Dimensions> void update_nd_range(nd_range<Dimensions> extent) {
    set_range(handler::native_range(extent));
  }
  template <int Dimensions> void update_range(range<Dimensions> extent) {
    set_range(handler::native_range(extent));
  }

private:
  friend struct detail::Internals;

  node(detail::Internals, std::shared_ptr<cliffless::graph::Node> state);
  void set_range(const cliffless::NativeRange& extent);
};

namespace property {

namespace graph {
struct no_cycle_check : detail::Property<detail::PropertyKey::no_cycle_check> {};
struct assume_buffer_outlives_graph
    : detail::Property<detail::PropertyKey::assume_buffer_outlives_graph> {};
struct updatable : detail::Property<detail::PropertyKey::updatable> {};
struct enable_profiling : detail::Property<detail::PropertyKey::enable_graph_profiling> {};
struct enable_native_recording : detail::Property<detail::PropertyKey::enable_native_recording> {};
} // namespace graph

namespace node {

class depends_on : public detail::Property<detail::PropertyKey::depends_on> {
public:
  template <typename... Nodes,
            std::enable_if_t<(std::is_convertible_v<Nodes, experimental::node> && ...), int> = 0>
  depends_on(Nodes... nodes) {
    (state_.push_back(detail::Internals::state(static_cast<const experimental::node&>(nodes))),
     ...);
  }

private:
  friend struct detail::Internals;

  std::vector<std::shared_ptr<const void>> state_;
};

struct depends_on_all_leaves : detail::Property<detail::PropertyKey::depends_on_all_leaves> {};

} // namespace node
} // namespace property

class dynamic_command_group;

template <>
class CLIFFLESS_API command_graph<graph_state::executable>
    : public detail::Handle<detail::ExecutableGraph,
                            std::shared_ptr<cliffless::graph::ExecutableGraph>> {
public:
  void update(const node& changed);
  void update(const std::vector<node>& changed);
  void update(const detail::ModifiableGraph& source);
  std::size_t get_required_mem_size() const noexcept;

private:
  friend struct detail::Internals;

  command_graph(detail::Internals, std::shared_ptr<cliffless::graph::ExecutableGraph> state);
};

template <>
class CLIFFLESS_API command_graph<graph_state::modifiable>
    : public detail::Handle<detail::ModifiableGraph, std::shared_ptr<cliffless::graph::Graph>> {
public:
  command_graph(const context& owner, const device& target, const property_list& properties = {});
  command_graph(const queue& example, const property_list& properties = {});
  explicit command_graph(const device& target, const property_list& properties = {});

  detail::ExecutableGraph finalize(const property_list& properties = {}) const;

  void begin_recording(const queue& source, const property_list& properties = {});
  void begin_recording(const std::vector<queue>& sources, const property_list& properties = {});
  void end_recording();
  void end_recording(const queue& source);
  void end_recording(const std::vector<queue>& sources);

  node add(const property_list& properties = {});
  template <typename Function,
            typename = decltype(std::declval<Function&>()(std::declval<handler&>()))>
  node add(Function function, const property_list& properties = {}) {
    return add_group(__builtin_addressof(function), &detail::call_group<Function>, properties);
  }
  node add(const dynamic_command_group& alternatives, const property_list& properties = {});
  void make_edge(const node& from, const node& to);

  void print_graph(const std::string& path, bool verbose = false) const;
  std::vector<node> get_nodes() const;
  std::vector<node> get_root_nodes() const;

private:
  friend struct detail::Internals;

  command_graph(detail::Internals, std::shared_ptr<cliffless::graph::Graph> state);
  node add_group(void* function, void (*call)(void*, handler&), const property_list& properties);
};

command_graph(const context&, const device&, const property_list& = {}) -> command_graph<>;
command_graph(const queue&, const property_list& = {}) -> command_graph<>;
explicit command_graph(const device&, const property_list& = {}) -> command_graph<>;

template <typename T> class dynamic_parameter : public detail::DynamicParameter {
public:
  explicit dynamic_parameter(const T& value) : DynamicParameter(handler::argument_of(0, value)) {}
  dynamic_parameter(const detail::ModifiableGraph&, const T& value) : dynamic_parameter(value) {}

  void update(const T& value) { assign(handler::argument_of(0, value)); }
};

class CLIFFLESS_API dynamic_command_group
    : public detail::Handle<dynamic_command_group,
                            std::shared_ptr<cliffless::graph::DynamicGroup>> {
public:
  dynamic_command_group(const detail::ModifiableGraph& graph,
                        const std::vector<std::function<void(handler&)>>& functions);

  std::size_t get_active_index() const;
  void set_active_index(std::size_t index);
};

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL

#define CLIFFLESS_HASH(parameters, ...)                                                            \
  template <parameters>                                                                            \
  struct std::hash<sycl::ext::oneapi::experimental::__VA_ARGS__>                                   \
      : sycl::detail::HandleHash<sycl::ext::oneapi::experimental::__VA_ARGS__> {};
CLIFFLESS_HASH(, node)
CLIFFLESS_HASH(, dynamic_command_group)
CLIFFLESS_HASH(typename T, dynamic_parameter<T>)
CLIFFLESS_HASH(sycl::ext::oneapi::experimental::graph_state State, command_graph<State>)
#undef CLIFFLESS_HASH
