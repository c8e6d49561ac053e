#include "streams/footprint.hpp"

namespace cliffless {

void PendingUses::add(const Footprint& footprint, Ticket ticket, Ticket done,
                      std::uint64_t identity) {
  // Threads may add their commands out of order, and then an entry's ticket does not tell its own.
  last_identity_ = ticket > last_ticket_ ? identity : 0;
  last_ticket_ = std::max(last_ticket_, ticket);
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

  last_identity_ = 0;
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

bool PendingUses::repeat(std::uint64_t identity, Ticket ticket) {
  if (identity == 0 || identity != last_identity_ || ticket < last_ticket_) return false;
  for (Entry& entry : entries_)
    if (entry.ticket == last_ticket_) entry.ticket = ticket;
  last_ticket_ = ticket;
  return true;
}

Ticket PendingUses::last_conflict(std::span<const MemoryUse> uses) const {
  Ticket last{};
  for (const Entry& entry : entries_)
    for (const MemoryUse& use : uses)
      if (entry.ticket > last && use.conflicts_with(entry.use)) last = entry.ticket;
  return last;
}

} // namespace cliffless
