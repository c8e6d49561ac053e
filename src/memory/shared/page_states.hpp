#pragma once

#include "support/address_range.hpp"

#include <map>

namespace cliffless::shared {

/// Who has a page's current contents.
enum class Holder : std::uint8_t {
  nobody, ///< It has never been written.
  device,
  both,
  host,
};

/// The holder of each page in a range, as runs of pages. Neighbouring runs always differ.
class PageStates {
public:
  struct Run {
    AddressRange range;
    Holder holder;
  };

  explicit PageStates(AddressRange whole) : end_(whole.end), runs_{{whole.begin, Holder::nobody}} {}

  Run run_at(Address address) const;
  void assign(AddressRange pages, Holder holder);
  std::size_t run_count() const { return runs_.size(); }

  /// Visits the parts of runs that lie in `pages`. The visitor may assign to its part.
  template <typename Visit> void for_each(AddressRange pages, Visit visit) const {
    while (!pages.empty()) {
      const Run run = run_at(pages.begin);
      visit(run.range.within(pages), run.holder);
      pages.begin = run.range.end;
    }
  }

private:
  Address end_;
  std::map<Address, Holder> runs_;
};

} // namespace cliffless::shared
