// The phrases that the formats of a report share.
#pragma once

#include "tools/explain/format.hpp"
#include "tools/explain/report.hpp"

namespace cliffless::explain {

std::string describe_exit(const Report& report); ///< "exited with status 0 after 1.2 s"
std::string summary(const Report& report);       ///< "Nothing to fix."
std::string describe(const DeviceReport& device);
/// Empty if there are none.
std::string describe(const std::vector<Optimization>& optimizations);
std::string launch_summary(const KernelReport& kernel);
/// Empty if nothing is known.
std::string memory_summary(const KernelReport& kernel);
std::string title_of(const Finding& finding); ///< "a.cpp:3: gather"
/// What else a finding's lines say than the first one's place: " (also a.cpp:4)". It may be empty.
std::string other_locations(const Finding& finding);
/// The sentences that follow its title.
std::string explanation_of(const Finding& finding);

/// The kinds of activity that a report lists, each with a row of its own.
enum class Category : std::uint8_t { kernels, compilation, transfers, shared_memory, layout };

struct TimeRow {
  Category category;
  double seconds;
  std::string detail;
};

Category category_of(Activity activity);
std::string name_of(Category category);
std::string name_of(Activity activity);
/// Only those in which anything happened.
std::vector<TimeRow> time_rows(const Report& report);

} // namespace cliffless::explain
