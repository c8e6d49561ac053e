#pragma once

#include "support/address_range.hpp"

#include <map>

namespace cliffless::shared {

/// Where a page's current contents are.
enum class Residency : std::uint8_t {
  nowhere, ///< It has never been written.
  device,
  both,
  host,
};

/// The residency of each page in a range, as runs of pages. Neighbouring runs always differ.
class PageStates {
public:
  struct Run {
    AddressRange range;
    Residency residency;
  };

  explicit PageStates(AddressRange whole)
      : end_(whole.end), runs_{{whole.begin, Residency::nowhere}} {}

  Run run_at(Address address) const;
  void assign(AddressRange pages, Residency residency);
  std::size_t run_count() const { return runs_.size(); }

  /// Visits the parts of runs that lie in `pages`. The visitor may assign to its part.
  template <typename Visit> void for_each(AddressRange pages, Visit visit) const {
    while (!pages.empty()) {
      const Run run = run_at(pages.begin);
      visit(run.range.within(pages), run.residency);
      pages.begin = run.range.end;
    }
  }

private:
  Address end_;
  std::map<Address, Residency> runs_;
};

} // namespace cliffless::shared
