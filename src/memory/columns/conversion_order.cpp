#include "memory/columns/conversion_order.hpp"

namespace cliffless::columns {

void PendingCommands::add(PooledStream& stream, Ticket ticket) {
  Ticket& latest = latest_[&stream];
  latest = std::max(latest, ticket);
}

void PendingCommands::add_all_streams() {
  PooledStream::for_each([&](PooledStream& stream, Ticket last) {
    if (!stream.done(last)) add(stream, last);
  });
}

bool PendingCommands::are_done_outside(const Device* device) const {
  return std::ranges::all_of(latest_, [&](const auto& command) {
    const auto& [stream, ticket] = command;
    return &stream->device() == device || stream->done(ticket);
  });
}

void PendingCommands::wait() const {
  for (const auto& [stream, ticket] : latest_) stream->wait(ticket);
}

void PendingCommands::order_before(PooledStream& stream) const {
  for (const auto& [other, ticket] : latest_) {
    if (&other->device() != &stream.device())
      other->wait(ticket);
    else if (other != &stream)
      stream.wait_for(*other, ticket);
  }
}

void ConversionOrder::before_command(PooledStream& stream) {
  if (std::ranges::find(synchronized_, &stream) != synchronized_.end()) return;
  conversion_.order_before(stream);
  synchronized_.push_back(&stream);
}

void ConversionOrder::after_conversion(PooledStream& stream, Ticket ticket) {
  conversion_ = {};
  conversion_.add(stream, ticket);
  users = conversion_;
  synchronized_.assign(1, &stream);
}

} // namespace cliffless::columns
