#pragma once

#include "runtime/graph/schedule.hpp"

namespace cliffless::graph {

/// The graph in Graphviz's language.
std::string to_dot(const Schedule& schedule, bool is_verbose);

} // namespace cliffless::graph
