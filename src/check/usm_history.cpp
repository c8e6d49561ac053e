#include "check/usm_history.hpp"

#include "os/lifecycle.hpp"

namespace cliffless::check {
namespace {

constexpr std::uint64_t most_quarantined_bytes = 512 * mebibyte;
constexpr std::size_t most_freed_records = 4096;

} // namespace

void UsmHistory::note_allocation(const void* address, std::size_t bytes, MemoryKind kind) {
  const std::uint64_t start = address_of(address);
  const std::lock_guard lock(mutex_);
  auto first_overlap = records_.lower_bound(start);
  if (first_overlap != records_.begin())
    if (const Region& before = std::prev(first_overlap)->second.region;
        before.start + before.bytes >= start)
      --first_overlap;
  records_.erase(first_overlap, records_.upper_bound(start + bytes));
  records_.emplace(start, UsmRecord{{start, bytes}, kind, ++allocated_});
  ++time_;
}

void UsmHistory::note_free(const void* address) {
  const std::lock_guard lock(mutex_);
  records_.at(address_of(address)).region.freed_at = ++time_;
}

void UsmHistory::quarantine(const Allocation& allocation) {
  std::vector<Allocation> due;
  {
    const std::lock_guard lock(mutex_);
    freed_.push_back(records_.at(address_of(allocation.address)));
    quarantine_.push_back(allocation);
    quarantined_bytes_ += allocation.bytes;
    for (; quarantined_bytes_ > most_quarantined_bytes || quarantine_.size() > most_freed_records;
         quarantine_.pop_front()) {
      quarantined_bytes_ -= quarantine_.front().bytes;
      records_.at(address_of(quarantine_.front().address)).is_released = true;
      due.push_back(quarantine_.front());
    }
    for (; freed_.size() > most_freed_records; freed_.pop_front())
      if (const auto oldest = records_.find(freed_.front().region.start);
          oldest != records_.end() && oldest->second.number == freed_.front().number)
        records_.erase(oldest);
    ++time_;
  }
  for (const Allocation& memory : due) allocations().free(memory);
}

std::vector<Region> UsmHistory::regions() const {
  const std::lock_guard lock(mutex_);
  std::vector<Region> regions;
  regions.reserve(records_.size());
  for (const auto& [start, entry] : records_) regions.push_back(entry.region);
  return regions;
}

std::optional<UsmRecord> UsmHistory::find(std::uint64_t address, std::uint64_t distance) const {
  const std::lock_guard lock(mutex_);
  std::optional<UsmRecord> closest;
  const auto consider = [&](const UsmRecord& entry) {
    const auto [start, bytes, freed_at] = entry.region;
    const std::uint64_t gap =
        address < start ? start - address : address - std::min(address, start + bytes);
    if (gap > distance) return;
    closest = entry;
    distance = gap;
  };
  const auto next = records_.upper_bound(address);
  if (next != records_.end()) consider(next->second);
  if (next != records_.begin()) consider(std::prev(next)->second);
  return closest;
}

UsmHistory& usm_history() { return os::immortal<UsmHistory>(); }

} // namespace cliffless::check
