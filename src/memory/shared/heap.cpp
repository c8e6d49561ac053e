#include "memory/shared/heap.hpp"

#include "devices/common.hpp"

namespace cliffless::shared {
namespace {

constexpr std::size_t greatest_pool_bytes = 32 * mebibyte;

/// Allocations that share a page wait for each other's kernels. So they share none until there are
/// this many.
constexpr std::size_t few_blocks = 1024;

} // namespace

Address Heap::allocate(std::size_t bytes, std::size_t alignment) {
  const bool is_packed = bytes < os::page_bytes() && blocks_.size() >= few_blocks;
  const std::size_t unit = is_packed ? min_alignment : os::page_bytes();
  bytes = round_up(bytes + 1, unit);
  alignment = std::max(alignment, unit);

  std::optional<Address> address;
  if (bytes > greatest_pooled_bytes || alignment > granule_) {
    const std::size_t stagger = next_stagger_for(bytes, alignment);
    bytes = round_up(stagger + bytes, granule_) - stagger;
    address = grow_(stagger + bytes, std::max(alignment, granule_)) + stagger;
  } else if (address = take(bytes, alignment); !address) {
    const std::size_t size = round_up(
        std::max(bytes + alignment, std::min(pooled_bytes_, greatest_pool_bytes)), granule_);
    const Address pool = grow_(size, granule_);
    pools_.emplace(pool, pool + size);
    pooled_bytes_ += size;
    add_gap({pool, pool + size});
    address = take(bytes, alignment);
  }
  blocks_.emplace(*address, *address + bytes);
  return *address;
}

/// Tries the tightest gap, and then the tightest that fits however it is aligned.
std::optional<Address> Heap::take(std::size_t bytes, std::size_t alignment) {
  for (const std::size_t least : {bytes, bytes + alignment}) {
    const auto found = gaps_by_size_.lower_bound({least, 0});
    if (found == gaps_by_size_.end()) break;
    const AddressRange gap{found->second, found->second + found->first};
    const Address address = round_up(gap.begin, alignment);
    if (address + bytes > gap.end) continue;
    remove_gap(gap);
    add_gap({gap.begin, address});
    add_gap({address + bytes, gap.end});
    return address;
  }
  return std::nullopt;
}

std::optional<AddressRange> Heap::free(Address address) {
  AddressRange gap{address, blocks_.extract(address).mapped()};
  const auto next_pool = pools_.upper_bound(address);
  if (next_pool == pools_.begin() || std::prev(next_pool)->second <= address)
    return gap.rounded_out(granule_);
  const AddressRange pool{std::prev(next_pool)->first, std::prev(next_pool)->second};

  if (const auto after = gaps_.find(gap.end); after != gaps_.end() && gap.end != pool.end) {
    gap.end = after->second;
    remove_gap({after->first, after->second});
  }
  if (const auto after = gaps_.lower_bound(address);
      after != gaps_.begin() && address != pool.begin)
    if (const auto [begin, end] = *std::prev(after); end == address) {
      gap.begin = begin;
      remove_gap({begin, end});
    }

  // One empty pool stays, for the loop that allocates and frees.
  if (gap == pool && gaps_by_size_.contains({spare_.size(), spare_.begin})) {
    pools_.erase(pool.begin);
    pooled_bytes_ -= pool.size();
    return pool;
  }
  if (gap == pool) spare_ = pool;
  add_gap(gap);
  return std::nullopt;
}

void Heap::add_gap(AddressRange gap) {
  if (gap.empty()) return;
  gaps_.emplace(gap.begin, gap.end);
  gaps_by_size_.emplace(gap.size(), gap.begin);
}

void Heap::remove_gap(AddressRange gap) {
  gaps_.erase(gap.begin);
  gaps_by_size_.erase({gap.size(), gap.begin});
}

} // namespace cliffless::shared
