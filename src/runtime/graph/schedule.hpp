// The nodes of a graph in the order of their submission.
#pragma once

#include "runtime/graph/action.hpp"

namespace cliffless::graph {

struct Schedule {
  struct Step {
    std::size_t node; ///< Its number in the graph.
    ActionPtr action;
    std::vector<std::size_t> after; ///< Earlier steps.
    bool is_leaf;
  };

  std::vector<Step> steps;
};

/// Submits each step as a command of the queue, so that they are fused as any others are. Returns
/// an event that ends after them all. It has times only if `is_profiled` and the queue is too.
EventPtr replay(const Schedule& schedule, Queue& queue, EventList after, bool is_profiled);

} // namespace cliffless::graph
