#pragma once

#include "runtime/graph/owned_memory.hpp"
#include "runtime/graph/schedule.hpp"

namespace cliffless::graph {

/// Unique in the process.
enum class GraphId : std::uint64_t {};

/// What a modifiable graph holds at one moment.
struct Snapshot {
  GraphId source;
  std::shared_ptr<Context> context;
  Device* device;
  Schedule schedule;                   ///< With its parameters applied.
  std::shared_ptr<OwnedMemory> memory; ///< Null unless a node allocates or frees.
};

/// Thread-safe.
class ExecutableGraph {
public:
  /// The present action of a node.
  struct Change {
    GraphId graph;
    std::size_t node;
    ActionPtr action;
  };

  ExecutableGraph(Snapshot snapshot, const sycl::property_list& properties);

  /// Throws unless the queue has the graph's device and context.
  void check_usable(const Queue& queue) const;
  /// One execution, which also follows the previous one.
  EventPtr submit(Queue& queue, const EventList& dependencies);
  /// What a node of another graph runs. No later update changes it.
  std::shared_ptr<const Schedule> as_subgraph();

  void update(std::vector<Change> changes);
  void update(Snapshot source);

  std::size_t owned_bytes() const { return owned_bytes_; }

private:
  void check_updatable() const;

  const std::shared_ptr<Context> context_;
  Device& device_;
  const std::shared_ptr<OwnedMemory> memory_;
  std::size_t owned_bytes_ = 0;
  const bool is_updatable_, is_profiled_;
  const GraphId origin_;
  std::vector<std::size_t> step_of_; ///< By the number of a node.

  os::Mutex<os::Rank::executable_graph> mutex_; ///< Guards what follows.
  GraphId latest_source_;
  std::shared_ptr<Schedule> schedule_;
  EventPtr latest_execution_;
};

} // namespace cliffless::graph
