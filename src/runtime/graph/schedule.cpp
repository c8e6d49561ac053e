#include "runtime/graph/schedule.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::graph {
namespace {

/// An empty node passes on up to this many events. Beyond that, it becomes a command.
constexpr std::size_t most_forwarded = 4;

class Replay {
public:
  explicit Replay(Queue& queue) : queue_(queue) {}

  /// These return what their successors must wait for, apart from the queue's own order.
  EventList run(const Schedule& schedule, EventList after) {
    return queue_.is_in_order() ? run_in_turn(schedule, std::move(after))
                                : run_by_edges(schedule, after);
  }

  EventPtr submit(const Action& action, const EventList& after, bool may_profile = false) {
    CommandGroup group(queue_);
    action.define(group);
    for (const EventPtr& dependency : after) group.depend_on(dependency);
    if (!may_profile) group.forgo_profiling();
    return latest_ = group.submit();
  }

  /// One event for all that has been submitted, whose ends are these.
  EventPtr join(const EventList& ends) {
    const auto is_latest = [&](const EventPtr& end) { return end == latest_; };
    return latest_ && llvm::all_of(ends, is_latest) && (queue_.is_in_order() || !ends.empty())
               ? latest_
               : submit({}, ends);
  }

private:
  EventList run(const Action& action, EventList after) {
    if (action.subgraph) return run(*action.subgraph, std::move(after));
    if (action.is_empty() && after.size() <= most_forwarded) return after;
    EventPtr event = submit(action, after);
    return queue_.is_in_order() ? EventList{} : EventList{std::move(event)};
  }

  EventList run_in_turn(const Schedule& schedule, EventList after) {
    for (const Schedule::Step& step : schedule.steps) after = run(*step.action, std::move(after));
    return after;
  }

  EventList run_by_edges(const Schedule& schedule, const EventList& start) {
    std::vector<EventList> ends;
    ends.reserve(schedule.steps.size());
    EventList leaves;
    for (const Schedule::Step& step : schedule.steps) {
      EventList after = step.after.empty() ? start : EventList();
      for (const std::size_t earlier : step.after) after.append(ends[earlier]);
      ends.push_back(run(*step.action, std::move(after)));
      if (step.is_leaf) leaves.append(ends.back());
    }
    return schedule.steps.empty() ? start : leaves;
  }

  Queue& queue_;
  EventPtr latest_;
};

} // namespace

EventPtr replay(const Schedule& schedule, Queue& queue, EventList after, bool is_profiled) {
  Replay replay(queue);
  if (!is_profiled || !queue.is_profiled())
    return replay.join(replay.run(schedule, std::move(after)));

  // Two empty commands take the times, so that those between them can still be fused.
  const EventPtr first = replay.submit({}, after, /*may_profile=*/true);
  EventPtr last = replay.submit({}, replay.run(schedule, {first}), /*may_profile=*/true);
  last->profile->submitted = first->profile->submitted;
  last->profile->earlier_start = [first] {
    first->wait();
    return first->profile->first_part->start;
  };
  return last;
}

} // namespace cliffless::graph
