#include "memory/shared/hot_pages.hpp"

#include <string_view>
#include <utility>

namespace cliffless::shared {
namespace {

constexpr int max_confidence = 16, cost_of_a_wrong_guess = 16;

} // namespace

bool HotPages::is_hot(Address page, std::span<const std::byte> contents) {
  const std::size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(contents.data()), contents.size()});
  const auto entry = std::ranges::find(entries_, page, &Entry::page);
  if (entry == entries_.end()) {
    entries_[added_++ % entries_.size()] = {page, hash};
    return false;
  }
  const bool has_changed = std::exchange(entry->hash, hash) != hash;
  if (has_changed)
    entry->confidence = std::min(entry->confidence + 1, max_confidence);
  else if (entry->confidence > 0)
    entry->confidence -= cost_of_a_wrong_guess;
  return entry->confidence > 0;
}

} // namespace cliffless::shared
