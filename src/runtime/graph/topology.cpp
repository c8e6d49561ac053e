#include "runtime/graph/topology.hpp"

#include <llvm/ADT/STLExtras.h>

#include <queue>

namespace cliffless::graph {
namespace {

llvm::DenseSet<const Node*> reached_from(std::vector<const Node*> unvisited,
                                         NodeList Node::* edges) {
  llvm::DenseSet<const Node*> reached;
  while (!unvisited.empty()) {
    const Node* node = unvisited.back();
    unvisited.pop_back();
    if (reached.insert(node).second) llvm::append_range(unvisited, node->*edges);
  }
  return reached;
}

} // namespace

NodeList normalized(NodeList nodes) {
  std::ranges::sort(nodes, {}, &Node::number);
  nodes.erase(llvm::unique(nodes), nodes.end());
  return nodes;
}

void connect(Node& from, Node& to) {
  const bool exists = from.successors.size() < to.predecessors.size()
                          ? llvm::is_contained(from.successors, &to)
                          : llvm::is_contained(to.predecessors, &from);
  if (exists) return;
  from.successors.push_back(&to);
  to.predecessors.push_back(&from);
}

llvm::DenseSet<const Node*> ancestry_of(const NodeList& nodes) {
  return reached_from({nodes.begin(), nodes.end()}, &Node::predecessors);
}

bool leads_to(const Node& from, const Node& to) {
  if (to.predecessors.empty()) return &from == &to;
  return reached_from({&from}, &Node::successors).contains(&to);
}

NodeList Topology::leaves() {
  NodeList found;
  for (Node& node : nodes_)
    if (node.successors.empty()) found.push_back(&node);
  return found;
}

NodeList Topology::conflicts_with(std::span<const Region> regions) const {
  NodeList found;
  for (const Region& own : regions)
    if (const auto earlier = uses_.find(own.storage); earlier != uses_.end())
      for (const auto& [other, node] : earlier->second)
        if ((own.writes || other.writes) && own.begin < other.end && other.begin < own.end)
          found.push_back(node);
  return found;
}

Node& Topology::add(Graph& graph, std::shared_ptr<Alternatives> alternatives,
                    const NodeList& predecessors, std::span<const Region> regions) {
  const NodeType type = alternatives->current()->type;
  Node& node = nodes_.emplace_back(graph, nodes_.size(), type, std::move(alternatives));
  for (Node* predecessor : predecessors) connect(*predecessor, node);
  for (const Region& own : regions) {
    std::vector<Use>& uses = uses_[own.storage];
    if (own.writes)
      std::erase_if(uses, [&](const Use& use) {
        return own.begin <= use.region.begin && use.region.end <= own.end;
      });
    uses.push_back({own, &node});
  }
  return node;
}

/// Of the nodes that are ready, the earliest goes first. So a recording keeps its order.
Schedule Topology::schedule() const {
  std::vector<std::size_t> unmet(nodes_.size()), step_of(nodes_.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (const Node& node : nodes_) {
    unmet[node.number] = node.predecessors.size();
    if (node.predecessors.empty()) ready.push(node.number);
  }

  Schedule schedule;
  schedule.steps.reserve(nodes_.size());
  while (!ready.empty()) {
    const Node& node = nodes_[ready.top()];
    ready.pop();
    std::vector<std::size_t> after;
    after.reserve(node.predecessors.size());
    for (const Node* predecessor : node.predecessors) after.push_back(step_of[predecessor->number]);
    std::ranges::sort(after);
    step_of[node.number] = schedule.steps.size();
    schedule.steps.emplace_back(node.number, node.alternatives->current(), std::move(after),
                                node.successors.empty());
    for (const Node* successor : node.successors)
      if (--unmet[successor->number] == 0) ready.push(successor->number);
  }
  if (schedule.steps.size() < nodes_.size())
    throw sycl::exception(sycl::errc::invalid, "the graph's edges form a cycle");
  return schedule;
}

} // namespace cliffless::graph
