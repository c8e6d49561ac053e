#include "runtime/graph/dot.hpp"

#include <sstream>

namespace cliffless::graph {
namespace {

const char* name_of(NodeType type) {
  switch (type) {
  case NodeType::empty: return "empty";
  case NodeType::subgraph: return "subgraph";
  case NodeType::kernel: return "kernel";
  case NodeType::memcpy: return "memcpy";
  case NodeType::memset: return "memset";
  case NodeType::memfill: return "memfill";
  case NodeType::prefetch: return "prefetch";
  case NodeType::memadvise: return "memadvise";
  case NodeType::ext_oneapi_barrier: return "barrier";
  case NodeType::host_task: return "host_task";
  case NodeType::async_malloc: return "async_malloc";
  case NodeType::async_free: return "async_free";
  case NodeType::native_command: return "native_command";
  }
}

std::string escaped(const std::string& text) {
  std::string result;
  for (const char character : text) {
    if (character == '"' || character == '\\' || character == '\n') result += '\\';
    result += character == '\n' ? 'n' : character;
  }
  return result;
}

} // namespace

std::string to_dot(const Schedule& schedule, bool is_verbose) {
  std::ostringstream text;
  text << "digraph {\n";
  for (const auto& [node, action, after, is_leaf] : schedule.steps) {
    text << "  " << node << " [label=\"" << node << ": " << name_of(action->type) << "\\n"
         << escaped(action->description(is_verbose)) << "\"];\n";
    for (const std::size_t earlier : after)
      text << "  " << schedule.steps[earlier].node << " -> " << node << ";\n";
  }
  text << "}\n";
  return text.str();
}

} // namespace cliffless::graph
