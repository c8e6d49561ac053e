// What a command group keeps for graphs, which may capture it, and for memory pools.
#pragma once

#include "runtime/scheduler/event.hpp"

#include <cliffless/native_launch.hpp>
#include <sycl/detail/graph_types.hpp>
#include <sycl/detail/kernel_entry.hpp>

namespace cliffless {

class CommandGroup;

namespace graph {

class Action;
class ExecutableGraph;
class Graph;
struct Node;
class Parameter;

using NodeType = sycl::ext::oneapi::experimental::node_type;
using ParameterPtr = std::shared_ptr<Parameter>;

/// Whether the program has made any graph or dynamic parameter. Until then, a submission only tests
/// this.
inline constinit std::atomic<bool> is_in_use = false;

} // namespace graph

/// A kernel as the program launched it.
struct KernelOrigin {
  const KernelImage* image = nullptr;
  const void* name = nullptr; ///< As in the kernel's registration.
  sycl::detail::KernelKind kind{};
  int dimensions = 0;
  bool has_offset = false;
};

/// An operation that is tied to its queue, so each execution of a graph must make its own.
struct NativeOperation {
  /// The group has the arguments by then.
  std::function<void(CommandGroup&, const NativeRange&)> define;
  // These are for a native kernel.
  NativeRange range{};
  std::vector<NativeArgument> arguments{};
};

struct DynamicArgument {
  int index;
  graph::ParameterPtr parameter;
};

/// Few groups have any of these.
struct GraphNotes {
  graph::Graph* builder = nullptr;        ///< The graph whose `add` has made the group.
  std::vector<graph::Node*> predecessors; ///< Those that `add` was given.
  std::optional<NativeOperation> native;
  std::vector<DynamicArgument> dynamic_arguments;
  std::vector<graph::ParameterPtr> dynamic_accessors;    ///< It requires their values.
  std::shared_ptr<graph::ExecutableGraph> subgraph;      ///< Its operation is to run this.
  void* freed = nullptr;                                 ///< Memory that the graph owns.
  std::function<void(const EventPtr&)> after_submission; ///< Only if no graph captures it.
};

} // namespace cliffless
