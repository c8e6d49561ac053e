#include "runtime/graph/owned_memory.hpp"

#include "runtime/errors.hpp"
#include "runtime/usm/allocation.hpp"

namespace cliffless::graph {

OwnedMemory::~OwnedMemory() {
  for (const Block& block : blocks_) run_and_report(nullptr, [&] { usm::free(block.address); });
}

void* OwnedMemory::allocate(std::size_t bytes, bool is_zeroed,
                            const std::function<bool(const Node&)>& precedes) {
  if (bytes == 0) return nullptr;
  std::unique_lock lock(mutex_);
  Block* best = nullptr;
  for (Block& block : blocks_)
    if (block.freed_by && !is_zeroed && !block.is_zeroed && block.bytes >= bytes &&
        (!best || block.bytes < best->bytes) && precedes(*block.freed_by))
      best = &block;
  if (best) return (*best = {best->address, best->bytes, false}).address;

  lock.unlock();
  void* address = usm::allocate_on_device(device_, bytes, context_);
  lock.lock();
  return blocks_.emplace_back(address, bytes, is_zeroed).address;
}

void OwnedMemory::begin_free(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto block = std::ranges::find(blocks_, address, &Block::address);
  if (block == blocks_.end() || !std::exchange(block->is_live, false))
    throw sycl::exception(sycl::errc::invalid, "async_free in a graph was given a pointer that is "
                                               "no live allocation of that graph");
}

void OwnedMemory::end_free(const void* address, const Node& node) {
  const std::lock_guard lock(mutex_);
  std::ranges::find(blocks_, address, &Block::address)->freed_by = &node;
}

std::vector<OwnedMemory::Block> OwnedMemory::blocks() const {
  const std::lock_guard lock(mutex_);
  return blocks_;
}

} // namespace cliffless::graph
