#include "check/ledger.hpp"

#include "support/arithmetic.hpp"

namespace cliffless::check {
namespace {

constexpr std::uint64_t most_held_bytes = 512 * mebibyte;
constexpr std::size_t most_freed_entries = 4096;

std::uint64_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

} // namespace

void Ledger::note_allocation(const void* address, std::size_t bytes, MemoryKind kind) {
  const std::uint64_t start = number_of(address);
  const std::lock_guard lock(mutex_);
  auto first_overlap = entries_.lower_bound(start);
  if (first_overlap != entries_.begin())
    if (const Region& before = std::prev(first_overlap)->second.region;
        before.start + before.bytes >= start)
      --first_overlap;
  entries_.erase(first_overlap, entries_.upper_bound(start + bytes));
  entries_.emplace(start, Entry{{start, bytes}, kind, ++allocated_});
  ++time_;
}

void Ledger::note_free(const void* address) {
  const std::lock_guard lock(mutex_);
  entries_.at(number_of(address)).region.freed_at = ++time_;
}

void Ledger::release(const Allocation& allocation) {
  std::vector<Allocation> due;
  {
    const std::lock_guard lock(mutex_);
    remembered_.push_back(entries_.at(number_of(allocation.address)));
    held_.push_back(allocation);
    held_bytes_ += allocation.bytes;
    for (; held_bytes_ > most_held_bytes || held_.size() > most_freed_entries; held_.pop_front()) {
      held_bytes_ -= held_.front().bytes;
      entries_.at(number_of(held_.front().address)).is_given_back = true;
      due.push_back(held_.front());
    }
    for (; remembered_.size() > most_freed_entries; remembered_.pop_front())
      if (const auto oldest = entries_.find(remembered_.front().region.start);
          oldest != entries_.end() && oldest->second.number == remembered_.front().number)
        entries_.erase(oldest);
    ++time_;
  }
  for (const Allocation& memory : due) AllocationTable::free(memory);
}

std::vector<Region> Ledger::regions() const {
  const std::lock_guard lock(mutex_);
  std::vector<Region> regions;
  regions.reserve(entries_.size());
  for (const auto& [start, entry] : entries_) regions.push_back(entry.region);
  return regions;
}

std::optional<Entry> Ledger::find(std::uint64_t address, std::uint64_t distance) const {
  const std::lock_guard lock(mutex_);
  std::optional<Entry> closest;
  const auto consider = [&](const Entry& entry) {
    const auto [start, bytes, freed_at] = entry.region;
    const std::uint64_t gap =
        address < start ? start - address : address - std::min(address, start + bytes);
    if (gap > distance) return;
    closest = entry;
    distance = gap;
  };
  const auto next = entries_.upper_bound(address);
  if (next != entries_.end()) consider(next->second);
  if (next != entries_.begin()) consider(std::prev(next)->second);
  return closest;
}

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

} // namespace cliffless::check
