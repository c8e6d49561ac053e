// The memory of a graph's async_malloc nodes.
//
// A node's address must be known when it is added, so its block is allocated then, and lasts as
// long as the graph and its executable form. A later node gets the same block if it follows the
// node that frees it.
#pragma once

#include "runtime/platforms.hpp"
#include "runtime/scheduler/event.hpp"

namespace cliffless::graph {

struct Node;

/// Thread-safe.
class OwnedMemory {
public:
  OwnedMemory(Device& device, ContextId context) : device_(device), context_(context) {}
  OwnedMemory(const OwnedMemory&) = delete;
  /// As sycl::free, it lets the commands that use the memory end first.
  ~OwnedMemory();

  struct Block {
    void* address;
    std::size_t bytes;
    bool is_zeroed; ///< At each finalize. It keeps its contents from then on, so it is not shared.
    bool is_live = true;
    const Node* freed_by = nullptr; ///< Null until that node has been added.
  };

  /// `precedes` says whether a node ends before the new one starts.
  void* allocate(std::size_t bytes, bool is_zeroed,
                 const std::function<bool(const Node&)>& precedes);
  /// Throws unless a block that is live starts there.
  void begin_free(const void* address);
  void end_free(const void* address, const Node& node);

  std::vector<Block> blocks() const;

  /// For sycl::free. The graph would free the address again, when it may be another allocation's.
  static void check_not_owned(const void* address);

  /// The latest commands that use it. The one executable graph that has the memory guards this.
  EventPtr latest_execution;

private:
  Device& device_;
  const ContextId context_;
  mutable os::Mutex<os::Rank::scheduler> mutex_;
  std::vector<Block> blocks_;
};

} // namespace cliffless::graph
