#include "memory/columns/policy.hpp"

#include <numeric>
#include <utility>

namespace cliffless::columns {
namespace {

constexpr std::size_t most_profiles = 32;
/// Savings are estimates, and conversions are certain.
constexpr double safety_factor = 1.5;
/// A kernel that does less than this share of the busiest one's steps gets no columns.
constexpr double least_share = 1.0 / 32;
constexpr double backoff_factor = 4;

} // namespace

Policy::Policy(std::size_t bytes, const Costs& costs, bool is_eager)
    : bytes_(bytes), costs_(costs), is_eager_(is_eager) {}

/// Finds a record size that suits this use and, if there is one, the earlier uses too.
bool Policy::adopt_stride(const RecordUse& use) {
  if (use.stride == 0 || (record_ != 0 && use.stride % record_ == 0)) return true;
  if (present_ || !holds_records(use)) return false;
  const std::uint64_t common = std::gcd(use.stride, std::uint64_t{record_});
  const bool is_record = std::ranges::any_of(
      use.accesses, [&](const FieldAccess& access) { return access.size < common; });
  record_ = is_record ? common : use.stride;
  if (!is_record) balance_ = 0;
  profiles_.clear();
  return true;
}

double Policy::saving(const Pattern& pattern, const Layout& layout) const {
  return traffic(pattern, {record_, {}}, costs_) - traffic(pattern, layout, costs_);
}

void Policy::update_saving(AccessProfile& profile) const {
  profile.fits = !present_ || fits(profile.pattern, *present_);
  profile.saving = present_ ? saving(profile.pattern, *present_) : 0;
}

Policy::AccessProfile& Policy::profile_of(const Pattern& pattern) {
  if (const auto known = std::ranges::find(profiles_, pattern, &AccessProfile::pattern);
      known != profiles_.end())
    return *known;
  if (profiles_.size() == most_profiles)
    profiles_.erase(std::ranges::min_element(profiles_, {}, &AccessProfile::latest));
  AccessProfile& profile = profiles_.emplace_back(pattern);
  const Layout own = layout_for({&pattern, 1}, record_);
  if (own.columns.size() <= most_columns) profile.best_saving = saving(pattern, own);
  update_saving(profile);
  if (profiles_.size() == 1 && !present_) set_costs_for(own);
  return profile;
}

bool Policy::note_launch(const RecordUse& use, std::size_t offset, std::uint64_t items) {
  if (!use.obstacle.empty() || !adopt_stride(use)) return false;
  if (record_ == 0) return true;
  AccessProfile& profile = profile_of({&use, std::uint32_t(offset % record_)});
  if (!profile.fits) return false;

  const double steps =
      use.stride == 0 ? 0 : std::min(double(items) * use.iterations, double(bytes_) / use.stride);
  profile.steps += steps;
  loop_start_ = profile.before_latest = std::exchange(profile.latest, ++launches_);
  is_dirty_ |= std::ranges::any_of(use.accesses, &FieldAccess::writes);
  credit(steps * (present_ ? profile.saving : profile.best_saving));
  if (present_ && profile.best_saving >= 0)
    missed_ += uncached_share() * steps * std::max(profile.best_saving - profile.saving, 0.0);
  return true;
}

void Policy::note_declared_access(std::size_t bytes, bool writes) {
  const double conversions = (is_dirty_ ? costs_.command + bytes * to_records_ : 0) +
                             (writes ? costs_.command + bytes * to_columns_ : 0);
  credit(-safety_factor * conversions);
  if (bytes < bytes_) return;
  is_dirty_ = false;
  if (writes && !present_) balance_ = 0;
}

double Policy::uncached_share() const {
  return is_eager_ || record_ == 0 ? 1 : costs_.share_of(bytes_, record_);
}

void Policy::credit(double bytes) {
  bytes *= uncached_share();
  saved_ += bytes;
  balance_ = present_ ? std::min(balance_ + bytes, cost_) : std::max(balance_ + bytes, 0.0);
}

/// Serves the kernels that repeat, and those that have run since the latest one last did, which
/// are likely to be part of the same loop.
Layout Policy::plan() const {
  std::vector<const AccessProfile*> candidates;
  for (const AccessProfile& profile : profiles_)
    if (is_eager_ ||
        (profile.best_saving >= 0 && (profile.before_latest != 0 || profile.latest > loop_start_)))
      candidates.push_back(&profile);
  std::ranges::sort(candidates, std::greater(), &AccessProfile::steps);

  Layout layout{record_, {}};
  std::vector<Pattern> served;
  for (const AccessProfile* profile : candidates) {
    if (profile->steps < least_share * candidates.front()->steps) break;
    served.push_back(profile->pattern);
    if (Layout wider = layout_for(served, record_); wider.columns.size() <= most_columns)
      layout = std::move(wider);
    else
      served.pop_back();
  }
  return layout;
}

/// Of converting to it and back.
double Policy::cost_of(const Layout& layout) const {
  const bool is_new = layout != latest_;
  const double for_each_record = traffic(Conversion::to_columns, layout, costs_) +
                                 traffic(Conversion::to_records, layout, costs_) +
                                 (is_new ? costs_.fresh_byte * column_bytes(layout) : 0);
  return for_each_record * bytes_ / record_ + 2 * costs_.command +
         (is_new ? costs_.compilation : 0);
}

void Policy::set_costs_for(const Layout& layout) {
  cost_ = cost_of(layout);
  to_columns_ = traffic(Conversion::to_columns, layout, costs_) / record_;
  to_records_ = traffic(Conversion::to_records, layout, costs_) / record_;
}

std::optional<Layout> Policy::advice() {
  double& balance = present_ ? missed_ : balance_;
  const auto covers = [&](double cost) {
    return is_eager_ ? !present_ || balance > bytes_ : balance >= cost * backoff_;
  };
  if (record_ == 0 || (loop_start_ == 0 && !is_eager_) || !covers(cost_)) return std::nullopt;
  Layout layout = plan();
  if (layout.columns.empty() || layout == present_) {
    balance = 0;
    return std::nullopt;
  }
  if (!present_) set_costs_for(layout);
  return covers(cost_of(layout)) ? std::optional(std::move(layout)) : std::nullopt;
}

void Policy::note_conversion(const Layout& layout) {
  // Each change of columns that are there makes the next one wait, or two plans could alternate.
  if (present_) backoff_ *= 2;
  present_ = latest_ = layout;
  set_costs_for(layout);
  balance_ = cost_;
  missed_ = saved_ = 0;
  for (AccessProfile& profile : profiles_) update_saving(profile);
}

void Policy::note_restored() {
  if (present_ && saved_ >= 2 * cost_)
    backoff_ = 1;
  else
    backoff_ *= present_ && saved_ >= cost_ ? backoff_factor : backoff_factor * backoff_factor;
  present_.reset();
  balance_ = missed_ = 0;
  for (AccessProfile& profile : profiles_) update_saving(profile);
}

} // namespace cliffless::columns
