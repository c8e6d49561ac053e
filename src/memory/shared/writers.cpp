#include "memory/shared/writers.hpp"

namespace cliffless::shared {

void Writers::commit(AddressRange pages, Stream* stream, Ticket ticket) noexcept {
  const auto find_in = [&](const Stream* wanted) {
    return std::ranges::find_if(writers_, [&](const Writer& writer) {
      return writer.pages == pages && writer.stream == wanted;
    });
  };
  const auto begun = find_in(nullptr);
  if (stream) {
    const auto earlier = find_in(stream);
    if (earlier == writers_.end()) {
      *begun = {pages, stream, ticket};
      return;
    }
    earlier->ticket = std::max(earlier->ticket, ticket);
  }
  writers_.erase(begun);
}

void Writers::forget_done(AddressRange pages) {
  // done() may throw, so the list is not touched until all have answered.
  for (Writer& writer : writers_)
    if (writer.stream && writer.pages.overlaps(pages) && writer.stream->done(writer.ticket))
      writer.pages = {};
  std::erase_if(writers_, [](const Writer& writer) { return writer.pages.empty(); });
}

std::optional<Writers::Writer> Writers::find(AddressRange pages) {
  forget_done(pages);
  for (const Writer& writer : writers_)
    if (writer.pages.overlaps(pages)) return writer;
  return std::nullopt;
}

AddressRange Writers::avoid(AddressRange pages, AddressRange kept) {
  forget_done(pages);
  for (const Writer& writer : writers_) {
    if (writer.pages.end <= kept.begin)
      pages.begin = std::max(pages.begin, writer.pages.end);
    else
      pages.end = std::min(pages.end, writer.pages.begin);
  }
  return pages;
}

void Writers::prune() {
  if (writers_.size() < limit_) return;
  forget_done(all_addresses);
  limit_ = std::max(least_limit, 2 * writers_.size());
}

} // namespace cliffless::shared
