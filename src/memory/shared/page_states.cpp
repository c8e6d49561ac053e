#include "memory/shared/page_states.hpp"

namespace cliffless::shared {

PageStates::Run PageStates::run_at(Address address) const {
  const auto next = runs_.upper_bound(address);
  const auto& [begin, residency] = *std::prev(next);
  return {{begin, next == runs_.end() ? end_ : next->first}, residency};
}

void PageStates::assign(AddressRange pages, Residency residency) {
  if (pages.end < end_) runs_.emplace(pages.end, run_at(pages.end).residency);
  const auto run = runs_.insert_or_assign(pages.begin, residency).first;
  const auto next = runs_.erase(std::next(run), runs_.lower_bound(pages.end));
  if (next != runs_.end() && next->second == residency) runs_.erase(next);
  if (run != runs_.begin() && std::prev(run)->second == residency) runs_.erase(run);
}

} // namespace cliffless::shared
