#include "memory/columns/order.hpp"

#include <algorithm>

namespace cliffless::columns {

void Commands::add(Lane& lane, Ticket ticket) {
  for (auto& [known, latest] : latest_)
    if (known == &lane) {
      latest = std::max(latest, ticket);
      return;
    }
  latest_.emplace_back(&lane, ticket);
}

void Commands::add_all_lanes() {
  Lane::for_each([&](Lane& lane, Ticket last) {
    if (!lane.stream().done(last)) add(lane, last);
  });
}

bool Commands::are_done_outside(const Device* device) const {
  return std::ranges::all_of(latest_, [&](const auto& command) {
    const auto& [lane, ticket] = command;
    return &lane->device() == device || lane->stream().done(ticket);
  });
}

void Commands::wait() const {
  for (const auto& [lane, ticket] : latest_) lane->stream().wait(ticket);
}

void Commands::precede(Lane& lane) const {
  for (const auto& [other, ticket] : latest_) {
    if (&other->device() != &lane.device())
      other->stream().wait(ticket);
    else if (other != &lane)
      lane.stream().wait_for(other->stream(), ticket);
  }
}

void Order::before_command(Lane& lane) {
  if (std::ranges::find(followers_, &lane) != followers_.end()) return;
  conversion_.precede(lane);
  followers_.push_back(&lane);
}

void Order::after_conversion(Lane& lane, Ticket ticket) {
  conversion_ = {};
  conversion_.add(lane, ticket);
  users = conversion_;
  followers_.assign(1, &lane);
}

} // namespace cliffless::columns
