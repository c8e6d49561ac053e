#include "runtime/graph/submit.hpp"

#include "runtime/graph/graph.hpp"

namespace cliffless::graph {
namespace {

/// Makes a graph one command of an in-order queue, by keeping other threads' commands out of it.
class Turn {
public:
  Turn(Queue& queue, bool is_for_graph)
      : queue_(queue), shared_(queue.turn, std::defer_lock), alone_(queue.turn, std::defer_lock) {
    if (queue.is_in_order() && !is_held(queue)) is_for_graph ? alone_.lock() : shared_.lock();
    innermost_ = this;
  }
  Turn(const Turn&) = delete;
  ~Turn() { innermost_ = outer_; }

private:
  /// A native command runs within a submission, and may make others.
  static bool is_held(const Queue& queue) {
    for (const Turn* turn = innermost_; turn; turn = turn->outer_)
      if (&turn->queue_ == &queue) return true;
    return false;
  }

  static inline constinit thread_local const Turn* innermost_ = nullptr;
  const Turn* const outer_ = innermost_;
  const Queue& queue_;
  std::shared_lock<std::shared_mutex> shared_;
  std::unique_lock<std::shared_mutex> alone_;
};

} // namespace

EventPtr submit(CommandGroup& group, const std::shared_ptr<Queue>& queue) {
  const GraphNotes* notes = group.has_notes() ? &group.notes() : nullptr;
  if (notes && notes->dynamic_arguments.size() + notes->dynamic_accessors.size() > 0)
    throw sycl::exception(
        sycl::errc::invalid,
        "a dynamic parameter can be used only in a command group for command_graph::add");
  if (const std::shared_ptr<Graph> graph = Graph::destination_of(group))
    return graph->record(group, queue);

  ExecutableGraph* executable = notes ? notes->subgraph.get() : nullptr;
  const Turn turn(*queue, executable != nullptr);
  return executable ? executable->submit(*queue, group.dependencies()) : group.submit();
}

} // namespace cliffless::graph
