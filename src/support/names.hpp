// Matches a name against a list.
#pragma once

#include <algorithm>
#include <string_view>

namespace cliffless {

bool starts_with_any(std::string_view name, const auto& starts) {
  return std::ranges::any_of(starts, [&](const auto& start) { return name.starts_with(start); });
}

bool contains_any(std::string_view name, const auto& parts) {
  return std::ranges::any_of(
      parts, [&](const auto& part) { return name.find(part) != std::string_view::npos; });
}

} // namespace cliffless
