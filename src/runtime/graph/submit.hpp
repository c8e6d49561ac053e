#pragma once

#include "runtime/submission/command_group.hpp"

namespace cliffless::graph {

/// CommandGroup::submit(), for a program that has graphs. The group may be recorded instead, or be
/// the execution of a graph.
EventPtr submit(CommandGroup& group, const std::shared_ptr<Queue>& queue);

} // namespace cliffless::graph
