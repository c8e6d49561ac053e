#include "tools/explain/format.hpp"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <cstdio>

namespace cliffless::explain {
namespace {

/// Three digits, but no zeros after the point of a whole number.
std::string figure(double value) {
  char text[32];
  std::snprintf(text, sizeof text, value >= 99.95 ? "%.0f" : "%.3g", value);
  return text;
}

/// Those that change the direction of text are among them.
bool is_control_character(char32_t character) {
  return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
         (character >= 0x202a && character <= 0x202e) ||
         (character >= 0x2066 && character <= 0x2069);
}

} // namespace

std::string number(std::uint64_t value) { return llvm::formatv("{0:N}", value); }

std::string time_text(double seconds) {
  if (seconds >= 0.9995) return figure(seconds) + " s";
  if (seconds >= 0.9995e-3 || seconds == 0) return figure(seconds * 1e3) + " ms";
  return figure(std::round(seconds * 1e8) / 100) + " us";
}

std::string scaled(double value, const std::string& unit) {
  const char* prefixes[] = {"", "k", "M", "G", "T", "P"};
  std::size_t power = 0;
  for (; value >= 999.5 && power + 1 < std::size(prefixes); ++power) value /= 1000;
  return figure(value) + " " + prefixes[power] + unit;
}

std::string bytes_text(double bytes) {
  return bytes < 100'000 ? counted(std::llround(bytes), "byte") : scaled(bytes, "B");
}

std::string percent(double share) {
  return share < 0.0095 ? "<1%" : number(std::llround(100 * share)) + "%";
}

std::string counted(std::uint64_t count, const std::string& one, const std::string& many) {
  return number(count) + " " + (count == 1 ? one : many.empty() ? one + "s" : many);
}

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return llvm::join(parts, "");
  return llvm::join(parts.begin(), parts.end() - 1, ", ") + " and " + parts.back();
}

std::string printable(std::string_view text) {
  std::string result;
  const auto* next = reinterpret_cast<const llvm::UTF8*>(text.data());
  for (const llvm::UTF8* end = next + text.size(); next < end;) {
    const llvm::UTF8* start = next;
    llvm::UTF32 character = 0;
    if (llvm::convertUTF8Sequence(&next, end, &character, llvm::strictConversion) !=
        llvm::conversionOK) {
      next = start + 1;
      character = 0;
    }
    if (character == '\t')
      result += "    ";
    else if (is_control_character(character))
      result += '?';
    else
      result.append(start, next);
  }
  return result;
}

} // namespace cliffless::explain
