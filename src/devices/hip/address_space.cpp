#include "devices/hip/address_space.hpp"

namespace cliffless::hip {

/// `from` lies within nothing that is taken.
AddressRange AddressSpace::first_gap(Address from, std::size_t bytes, std::size_t alignment) const {
  for (auto next = taken_.lower_bound(from);; from = next++->second) {
    const AddressRange gap{round_up(from, alignment),
                           next == taken_.end() ? all_.end : next->first};
    if (gap.size() >= bytes) return {gap.begin, gap.begin + bytes};
    if (next == taken_.end()) return {};
  }
}

AddressRange AddressSpace::take(std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock(mutex_);
  AddressRange range = first_gap(next_, bytes, alignment);
  if (range.empty()) range = first_gap(all_.begin, bytes, alignment);
  if (range.empty()) return {};
  taken_[range.begin] = next_ = range.end;
  return range;
}

void AddressSpace::give_back(Address begin) {
  const std::lock_guard lock(mutex_);
  taken_.erase(begin);
}

} // namespace cliffless::hip
