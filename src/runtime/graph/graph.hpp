// A modifiable graph: built by `add`, or from the submissions to queues that it records.
#pragma once

#include "runtime/graph/executable_graph.hpp"
#include "runtime/graph/topology.hpp"

namespace cliffless::graph {

/// Guards all modifiable graphs, their nodes, and each change of a queue's `recorder`.
inline constinit os::LeafMutex graph_mutex;

/// It keeps its graph alive, but not its recordings.
using NodePtr = std::shared_ptr<Node>;

/// What a recorded submission returns. It stands for a node, and never for an execution.
class RecordedEvent : public Event {
public:
  explicit RecordedEvent(const NodePtr& node) : Event(State::complete), node(node) {
    is_recorded = true;
  }

  const std::weak_ptr<Node> node;
};

/// Throws unless the event was recorded, by a graph that still exists.
NodePtr node_of(const Event& event);

/// Command groups that have been captured for one node, but are no node yet.
struct DynamicGroup {
  std::shared_ptr<Graph> graph;
  std::shared_ptr<Alternatives> alternatives = std::make_shared<Alternatives>();
  std::vector<NodeList> dependencies{}; ///< For each, the nodes of its events.
};

/// Thread-safe. The program's references have a count of their own, which holds one of those that
/// shared_from_this() gives. The last of them ends all recordings.
class Graph : public std::enable_shared_from_this<Graph> {
public:
  using GroupFunction = std::function<void(CommandGroup&)>;

  /// The program's first reference to a new graph.
  static std::shared_ptr<Graph> create(std::shared_ptr<Context> context, Device& device,
                                       const sycl::property_list& properties);
  /// A reference of the program's. Null if the queue is not being recorded.
  static std::shared_ptr<Graph> recorder_of(const Queue& queue);
  /// The graph that is to get this group, as far as the group is known yet. It may be null.
  static std::shared_ptr<Graph> destination_of(CommandGroup& group);

  Graph(std::shared_ptr<Context> context, Device& device, const sycl::property_list& properties);

  NodePtr share(Node& node) { return {shared_from_this(), &node}; }

  // Explicit building. `properties` are those of a node.

  NodePtr add(const GroupFunction& define, const sycl::property_list& properties);
  NodePtr add(const DynamicGroup& group, const sycl::property_list& properties);
  DynamicGroup capture(std::span<const GroupFunction> alternatives);
  void make_edge(Node& from, Node& to);

  // Recording

  /// Changes none if it throws.
  void begin_recording(std::span<const std::shared_ptr<Queue>> queues);
  void end_recording(std::span<const std::shared_ptr<Queue>> queues);
  void end_recording();
  /// Makes a node of a group whose destination this is, and records its queue from now on.
  EventPtr record(CommandGroup& group, const std::shared_ptr<Queue>& queue);

  // These make the group an async_malloc or an async_free.

  void* allocate(CommandGroup& group, std::size_t bytes, bool is_zeroed);
  void free(CommandGroup& group, void* address);

  Snapshot snapshot();
  std::shared_ptr<ExecutableGraph> finalize(const sycl::property_list& properties);

  /// Needs the mutex.
  const std::deque<Node>& nodes() const { return topology_.nodes(); }

  const GraphId id;
  const std::shared_ptr<Context> context;
  Device& device;

private:
  /// The order that a queue gives its nodes. It lasts from one recording of the queue to the next.
  struct Recording {
    void stop() {
      queue.reset();
      scope.reset();
    }

    // Both are null while it is not being recorded.
    std::shared_ptr<Queue> queue;
    std::shared_ptr<const void> scope;

    Node* barrier = nullptr;      ///< In order, each node is one.
    llvm::DenseSet<Node*> leaves; ///< Those that no node of this queue follows.
  };

  /// What a group adds to the graph, apart from its dependencies.
  struct Captured {
    ActionPtr action;
    std::vector<Region> regions;
  };

  Captured capture(CommandGroup& group);
  std::vector<Region> regions_of(const ActionPtr& action) const;
  NodeList dependencies_of(CommandGroup& group) const;
  NodeList predecessors_in(const sycl::property_list& properties);
  Queue& own_queue();
  void zero_memory();

  // These need the mutex.
  void check_not_recording() const;
  void check_recordable(const Queue& queue) const;
  Recording& start_recording(const std::shared_ptr<Queue>& queue);
  Node& insert(const Captured& captured, NodeList predecessors);

  const bool checks_cycles_, allows_buffers_;
  std::weak_ptr<Graph> programs_reference_;
  const std::shared_ptr<OwnedMemory> memory_;
  /// Groups need a queue, even those that are only captured.
  std::optional<Queue> own_queue_;
  std::once_flag own_queue_made_;

  Topology topology_;
  std::map<std::weak_ptr<Queue>, Recording, std::owner_less<>> recordings_;
  /// Each queue that is being recorded has a share in it, and the buffers that they use watch it.
  std::weak_ptr<const void> recording_scope_;
  bool has_memory_nodes_ = false;
  std::weak_ptr<ExecutableGraph> executable_; ///< The only one, if it has memory nodes.
};

} // namespace cliffless::graph
