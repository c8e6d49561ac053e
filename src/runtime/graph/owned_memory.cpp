#include "runtime/graph/owned_memory.hpp"

#include "os/lifecycle.hpp"
#include "runtime/errors.hpp"
#include "runtime/usm/allocation.hpp"

#include <unordered_set>

namespace cliffless::graph {
namespace {

/// The blocks of all graphs.
struct OwnedAddresses {
  os::LeafMutex mutex;
  std::unordered_set<const void*> addresses;
};

void set_owned(const void* address, bool is_owned) {
  auto& [mutex, addresses] = os::immortal<OwnedAddresses>();
  const std::lock_guard lock(mutex);
  if (is_owned)
    addresses.insert(address);
  else
    addresses.erase(address);
}

} // namespace

void OwnedMemory::check_not_owned(const void* address) {
  auto& [mutex, addresses] = os::immortal<OwnedAddresses>();
  const std::lock_guard lock(mutex);
  if (addresses.contains(address))
    throw sycl::exception(sycl::errc::invalid, "sycl::free was given memory that a graph owns");
}

OwnedMemory::~OwnedMemory() {
  for (const Block& block : blocks_) {
    set_owned(block.address, false);
    run_and_report(nullptr, [&] { usm::free(block.address); });
  }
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
  set_owned(address, true);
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
