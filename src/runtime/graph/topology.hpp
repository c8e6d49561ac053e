// The nodes of a modifiable graph, and the edges between them.
#pragma once

#include "runtime/graph/schedule.hpp"

#include <llvm/ADT/DenseSet.h>

#include <deque>

namespace cliffless::graph {

/// The nodes of one dynamic command group share theirs. Any other node has one of its own.
struct Alternatives {
  ActionPtr& current() { return actions[active]; }

  std::vector<ActionPtr> actions;
  std::size_t active = 0;
};

using NodeList = std::vector<Node*>;

struct Node {
  Graph& graph;
  const std::size_t number; ///< From zero, in the order of their addition.
  const NodeType type;
  const std::shared_ptr<Alternatives> alternatives;
  NodeList predecessors{}, successors{};
};

/// A node's use of a part of a buffer.
struct Region {
  const Storage* storage;
  std::size_t begin, end;
  bool writes;
};

/// Not thread-safe.
class Topology {
public:
  const std::deque<Node>& nodes() const { return nodes_; }
  NodeList leaves();

  /// The nodes that one with these regions must follow.
  NodeList conflicts_with(std::span<const Region> regions) const;
  Node& add(Graph& graph, std::shared_ptr<Alternatives> alternatives, const NodeList& predecessors,
            std::span<const Region> regions);
  /// Its actions may still have dynamic parameters. Throws if the edges form a cycle.
  Schedule schedule() const;

private:
  struct Use {
    Region region;
    Node* node;
  };

  std::deque<Node> nodes_;
  /// Without those that a later write covers.
  std::map<const Storage*, std::vector<Use>> uses_;
};

/// In the order of their numbers, and each once.
NodeList normalized(NodeList nodes);
/// Does nothing if the edge exists.
void connect(Node& from, Node& to);
/// These nodes, and all that they follow.
llvm::DenseSet<const Node*> ancestry_of(const NodeList& nodes);
/// Whether a path leads from one to the other, or they are the same.
bool leads_to(const Node& from, const Node& to);

} // namespace cliffless::graph
