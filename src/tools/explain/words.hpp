// The phrases that the text and the page share.
#pragma once

#include "tools/explain/report.hpp"

namespace cliffless::explain {

std::string number(std::uint64_t value);                   ///< "1,000"
std::string time_text(double seconds);                     ///< "21.7 ms"
std::string bytes_text(double bytes);                      ///< "16.8 MB"
std::string percent(double share);                         ///< "7%", "<1%"
std::string scaled(double value, const std::string& unit); ///< "1.2 GB/s"
/// "1 launch", "3 launches". The plural adds an "s", unless it is given.
std::string counted(std::uint64_t count, const std::string& one, const std::string& many = {});
std::string joined(const std::vector<std::string>& parts, const std::string& separator);
std::string listed(const std::vector<std::string>& parts); ///< "a, b and c"

/// Valid UTF-8, with "?" for what would steer a terminal or reverse the text around it.
std::string printable(std::string_view text);

std::string outcome(const Report& report); ///< "exited with status 0 after 1.2 s"
std::string verdict(const Report& report); ///< "Nothing to fix."
std::string describe(const DeviceReport& device);
std::string describe(const Achievement& achievement);
std::string launch_summary(const KernelReport& kernel);
/// Empty if nothing is known.
std::string memory_summary(const KernelReport& kernel);
std::string title_of(const Finding& finding); ///< "a.cpp:3: gather"
/// What else a finding's lines say than the first one's place: " (also a.cpp:4)". It may be empty.
std::string other_places(const Finding& finding);

/// The kinds of activity that a report lists, each with a row of its own.
enum class Heading : std::uint8_t { kernels, compilation, transfers, shared_memory, layout };

struct Row {
  Heading heading;
  double seconds;
  std::string detail;
};

Heading heading_of(Activity activity);
std::string name_of(Heading heading);
std::string name_of(Activity activity);
/// Only those in which anything happened.
std::vector<Row> time_rows(const Report& report);

} // namespace cliffless::explain
