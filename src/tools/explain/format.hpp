// Numbers, units and lists as text for people.
#pragma once

#include <llvm/ADT/StringExtras.h>

#include <vector>

namespace cliffless::explain {

std::string number(std::uint64_t value);                   ///< "1,000"
std::string time_text(double seconds);                     ///< "21.7 ms"
std::string bytes_text(double bytes);                      ///< "16.8 MB"
std::string percent(double share);                         ///< "7%", "<1%"
std::string scaled(double value, const std::string& unit); ///< "1.2 GB/s"
/// "1 launch", "3 launches". The plural adds an "s", unless it is given.
std::string counted(std::uint64_t count, const std::string& one, const std::string& many = {});
std::string listed(const std::vector<std::string>& parts); ///< "a, b and c"

/// Valid UTF-8, with "?" for control characters, which a terminal would obey.
std::string printable(std::string_view text);

} // namespace cliffless::explain
