// CUDA graphs. A change to a node of an executable graph affects only later launches of the graph,
// so one graph serves a sequence of kernels whatever their arguments.
#include "devices/cuda/context.hpp"
#include "devices/gpu/batch.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::cuda {
namespace {

using gpu::GridLaunch;

bool succeeded(Result result) { return result.status == Status::success; }

/// Calls a function of the driver with the node for a launch.
bool with_node(GridLaunch& launch, const auto& call) {
  std::array parameters = launch.parameters();
  const KernelNode node{launch.function, launch.grid, launch.block, launch.shared_bytes,
                        parameters.data()};
  return succeeded(call(&node));
}

class Graph final : public gpu::Graph {
public:
  explicit Graph(const Driver& driver) : driver_(driver) {}
  Graph(const Graph&) = delete;

  ~Graph() override {
    if (executable_) std::ignore = driver_.cuGraphExecDestroy(executable_);
    if (graph_) std::ignore = driver_.cuGraphDestroy(graph_);
  }

  bool instantiate(std::span<GridLaunch> launches) {
    if (!succeeded(driver_.cuGraphCreate(&graph_, 0))) return false;
    for (GridLaunch& launch : launches) {
      const NodeHandle* previous = nodes_.empty() ? nullptr : &nodes_.back();
      NodeHandle added = nullptr;
      if (!with_node(launch, [&](const KernelNode* node) {
            return driver_.cuGraphAddKernelNode(&added, graph_, previous, previous ? 1 : 0, node);
          }))
        return false;
      nodes_.push_back(added);
    }
    latest_.assign(launches.begin(), launches.end());
    return succeeded(driver_.cuGraphInstantiateWithFlags(&executable_, graph_, 0));
  }

  bool launch(std::span<GridLaunch> launches, StreamHandle stream) override {
    for (auto [launch, latest, handle] : llvm::zip_equal(launches, latest_, nodes_)) {
      if (launch == latest) continue;
      if (!with_node(launch, [&](const KernelNode* node) {
            return driver_.cuGraphExecKernelNodeSetParams(executable_, handle, node);
          }))
        return false;
      latest = launch;
    }
    return succeeded(driver_.cuGraphLaunch(executable_, stream));
  }

private:
  const Driver& driver_;
  GraphHandle graph_ = nullptr; ///< It owns the nodes.
  ExecutableGraphHandle executable_ = nullptr;
  std::vector<NodeHandle> nodes_;
  std::vector<GridLaunch> latest_; ///< What each node of the executable graph has.
};

} // namespace

std::unique_ptr<gpu::Graph> Context::create_graph(std::span<GridLaunch> launches) const {
  auto graph = std::make_unique<Graph>(cuda);
  return graph->instantiate(launches) ? std::move(graph) : nullptr;
}

} // namespace cliffless::cuda
