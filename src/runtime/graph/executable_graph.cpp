#include "runtime/graph/executable_graph.hpp"

#include <sycl/ext/oneapi/experimental/graph.hpp>

#include <llvm/ADT/STLExtras.h>

namespace cliffless::graph {
namespace {

namespace property = sycl::ext::oneapi::experimental::property::graph;

[[noreturn]] void refuse_update(const std::string& reason) {
  throw sycl::exception(sycl::errc::invalid, "cannot update the graph: " + reason);
}

void check_updatable_type(const Action& action) {
  using enum NodeType;
  if (!llvm::is_contained({kernel, host_task, empty, ext_oneapi_barrier}, action.type))
    refuse_update("only kernels, host tasks, barriers and empty nodes can be updated");
}

bool correspond(const Schedule::Step& own, const Schedule::Step& other) {
  return own.node == other.node && own.after == other.after &&
         own.action->type == other.action->type &&
         own.action->kernel_name() == other.action->kernel_name();
}

} // namespace

ExecutableGraph::ExecutableGraph(Snapshot snapshot, const sycl::property_list& properties)
    : context_(std::move(snapshot.context)), device_(*snapshot.device),
      memory_(std::move(snapshot.memory)),
      is_updatable_(properties.has_property<property::updatable>()),
      is_profiled_(properties.has_property<property::enable_profiling>()), origin_(snapshot.source),
      step_of_(snapshot.schedule.steps.size()), latest_source_(origin_),
      schedule_(std::make_shared<Schedule>(std::move(snapshot.schedule))) {
  for (const auto [position, step] : llvm::enumerate(schedule_->steps))
    step_of_[step.node] = position;
  if (memory_)
    for (const OwnedMemory::Block& block : memory_->blocks()) owned_bytes_ += block.bytes;
}

void ExecutableGraph::check_usable(const Queue& queue) const {
  if (queue.context != context_ || &queue.device != &device_)
    throw sycl::exception(sycl::errc::invalid,
                          "the graph has another device or context than the queue");
}

EventPtr ExecutableGraph::submit(Queue& queue, const EventList& dependencies) {
  const std::lock_guard lock(mutex_);
  EventList after = dependencies;
  // The memory's own record also covers the earlier executable forms of its graph.
  EventPtr& latest = memory_ ? memory_->latest_execution : latest_execution_;
  if (latest) after.push_back(latest);
  try {
    latest = replay(*schedule_, queue, std::move(after), is_profiled_);
  } catch (...) {
    // Some of its commands may be under way.
    run_and_report(queue.errors.get(), [&] { latest = queue.enqueue({}, Barrier::after_all); });
    throw;
  }
  latest->wait_list.assign(dependencies.begin(), dependencies.end());
  return latest;
}

std::shared_ptr<const Schedule> ExecutableGraph::as_subgraph() {
  if (memory_)
    throw sycl::exception(sycl::errc::invalid,
                          "a graph that allocates memory cannot be a node of another");
  const std::lock_guard lock(mutex_);
  return is_updatable_ ? std::make_shared<Schedule>(*schedule_) : schedule_;
}

void ExecutableGraph::check_updatable() const {
  if (!is_updatable_) refuse_update("it was not finalized with property::graph::updatable");
}

// The former actions end up in the parameters, which outlive the lock.

void ExecutableGraph::update(std::vector<Change> changes) {
  check_updatable();
  const std::lock_guard lock(mutex_);
  for (const auto& [graph, node, action] : changes) {
    if ((graph != origin_ && graph != latest_source_) || node >= step_of_.size())
      refuse_update("the node is no part of it");
    check_updatable_type(*action);
  }
  for (Change& change : changes) schedule_->steps[step_of_[change.node]].action.swap(change.action);
}

void ExecutableGraph::update(Snapshot source) {
  check_updatable();
  if (source.context != context_ || source.device != &device_)
    refuse_update("the source has another device or context");
  if (memory_ || source.memory) refuse_update("it or the source allocates memory");
  for (const Schedule::Step& step : source.schedule.steps) check_updatable_type(*step.action);

  const std::lock_guard lock(mutex_);
  if (!std::ranges::equal(schedule_->steps, source.schedule.steps, correspond))
    refuse_update("the source has other nodes, edges or kernels");
  schedule_->steps.swap(source.schedule.steps);
  latest_source_ = source.source;
}

} // namespace cliffless::graph
