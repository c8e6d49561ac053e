#include "streams/footprint.hpp"

namespace cliffless {

void PendingUses::add(const Footprint& footprint, Ticket ticket, Ticket done) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.ticket <= done; });
  for (const MemoryUse& use : footprint) {
    const auto same = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.use.bytes == use.bytes && entry.use.writes == use.writes;
    });
    if (same == entries_.end())
      entries_.push_back({use, ticket});
    else
      same->ticket = std::max(same->ticket, ticket);
  }
  if (entries_.size() <= most_entries) return;

  const auto young = entries_.begin() + entries_.size() / 2;
  std::ranges::nth_element(entries_, young, {}, &Entry::ticket);
  Entry& hull = *young;
  for (const Entry& old : std::span(entries_.begin(), young)) {
    hull.use.bytes.begin = std::min(hull.use.bytes.begin, old.use.bytes.begin);
    hull.use.bytes.end = std::max(hull.use.bytes.end, old.use.bytes.end);
    hull.use.writes |= old.use.writes;
  }
  entries_.erase(entries_.begin(), young);
}

Ticket PendingUses::last_conflict(std::span<const MemoryUse> uses) const {
  Ticket last{};
  for (const Entry& entry : entries_)
    for (const MemoryUse& use : uses)
      if (entry.ticket > last && use.conflicts_with(entry.use)) last = entry.ticket;
  return last;
}

} // namespace cliffless
