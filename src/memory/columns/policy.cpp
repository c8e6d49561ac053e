#include "memory/columns/policy.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cliffless::columns {
namespace {

constexpr std::size_t most_habits = 32;
/// Savings are estimates, and conversions are certain.
constexpr double caution = 1.5;
/// A kernel that does less than this share of the busiest one's visits gets no columns.
constexpr double least_share = 1.0 / 32;
constexpr double backoff = 4;

} // namespace

Policy::Policy(std::size_t bytes, const Prices& prices, bool is_eager)
    : bytes_(bytes), prices_(prices), is_eager_(is_eager) {}

/// Finds a record size that suits this use and, if there is one, the earlier uses too.
bool Policy::adopt_stride(const RecordUse& use) {
  if (use.stride == 0 || (record_ != 0 && use.stride % record_ == 0)) return true;
  if (present_ || !holds_records(use)) return false;
  const std::uint64_t common = std::gcd(use.stride, std::uint64_t{record_});
  const bool is_record = std::ranges::any_of(
      use.accesses, [&](const FieldAccess& access) { return access.size < common; });
  record_ = is_record ? common : use.stride;
  if (!is_record) balance_ = 0;
  habits_.clear();
  return true;
}

double Policy::saving(const Pattern& pattern, const Layout& layout) const {
  return traffic(pattern, {record_, {}}, prices_) - traffic(pattern, layout, prices_);
}

void Policy::assess(Habit& habit) const {
  habit.fits = !present_ || fits(habit.pattern, *present_);
  habit.saving = present_ ? saving(habit.pattern, *present_) : 0;
}

Policy::Habit& Policy::habit_of(const Pattern& pattern) {
  if (const auto known = std::ranges::find(habits_, pattern, &Habit::pattern);
      known != habits_.end())
    return *known;
  if (habits_.size() == most_habits)
    habits_.erase(std::ranges::min_element(habits_, {}, &Habit::latest));
  Habit& habit = habits_.emplace_back(pattern);
  const Layout own = layout_for({&pattern, 1}, record_);
  if (own.columns.size() <= most_columns) habit.best_saving = saving(pattern, own);
  assess(habit);
  if (habits_.size() == 1 && !present_) expect(own);
  return habit;
}

bool Policy::note_launch(const RecordUse& use, std::size_t offset, std::uint64_t items) {
  if (!use.obstacle.empty() || !adopt_stride(use)) return false;
  if (record_ == 0) return true;
  Habit& habit = habit_of({&use, std::uint32_t(offset % record_)});
  if (!habit.fits) return false;

  const double visits =
      use.stride == 0 ? 0 : std::min(double(items) * use.rounds, double(bytes_) / use.stride);
  habit.visits += visits;
  loop_start_ = habit.before_latest = std::exchange(habit.latest, ++launches_);
  is_dirty_ |= std::ranges::any_of(use.accesses, &FieldAccess::writes);
  earn(visits * (present_ ? habit.saving : habit.best_saving));
  if (present_ && habit.best_saving >= 0)
    missed_ += share() * visits * std::max(habit.best_saving - habit.saving, 0.0);
  return true;
}

void Policy::note_look(std::size_t bytes, bool writes) {
  const double conversions = (is_dirty_ ? prices_.command + bytes * to_records_ : 0) +
                             (writes ? prices_.command + bytes * to_columns_ : 0);
  earn(-caution * conversions);
  if (bytes < bytes_) return;
  is_dirty_ = false;
  if (writes && !present_) balance_ = 0;
}

double Policy::share() const {
  return is_eager_ || record_ == 0 ? 1 : prices_.share_of(bytes_, record_);
}

void Policy::earn(double bytes) {
  bytes *= share();
  earned_ += bytes;
  balance_ = present_ ? std::min(balance_ + bytes, price_) : std::max(balance_ + bytes, 0.0);
}

/// Serves the kernels that come back, and those that have run since the latest one last did, which
/// are likely to be part of the same loop.
Layout Policy::plan() const {
  std::vector<const Habit*> candidates;
  for (const Habit& habit : habits_)
    if (is_eager_ ||
        (habit.best_saving >= 0 && (habit.before_latest != 0 || habit.latest > loop_start_)))
      candidates.push_back(&habit);
  std::ranges::sort(candidates, std::greater(), &Habit::visits);

  Layout layout{record_, {}};
  std::vector<Pattern> served;
  for (const Habit* habit : candidates) {
    if (habit->visits < least_share * candidates.front()->visits) break;
    served.push_back(habit->pattern);
    if (Layout wider = layout_for(served, record_); wider.columns.size() <= most_columns)
      layout = std::move(wider);
    else
      served.pop_back();
  }
  return layout;
}

/// There and back again.
double Policy::price_of(const Layout& layout) const {
  const bool is_new = layout != latest_;
  const double for_each_record = traffic(Conversion::to_columns, layout, prices_) +
                                 traffic(Conversion::to_records, layout, prices_) +
                                 (is_new ? prices_.fresh_byte * column_bytes(layout) : 0);
  return for_each_record * bytes_ / record_ + 2 * prices_.command +
         (is_new ? prices_.compilation : 0);
}

void Policy::expect(const Layout& layout) {
  price_ = price_of(layout);
  to_columns_ = traffic(Conversion::to_columns, layout, prices_) / record_;
  to_records_ = traffic(Conversion::to_records, layout, prices_) / record_;
}

std::optional<Layout> Policy::advice() {
  double& funds = present_ ? missed_ : balance_;
  const auto can_pay = [&](double price) {
    return is_eager_ ? !present_ || funds > bytes_ : funds >= price * patience_;
  };
  if (record_ == 0 || (loop_start_ == 0 && !is_eager_) || !can_pay(price_)) return std::nullopt;
  Layout layout = plan();
  if (layout.columns.empty() || layout == present_) {
    funds = 0;
    return std::nullopt;
  }
  if (!present_) expect(layout);
  return can_pay(price_of(layout)) ? std::optional(std::move(layout)) : std::nullopt;
}

void Policy::note_conversion(const Layout& layout) {
  // Each change of columns that are there makes the next one wait, lest two plans take turns.
  if (present_) patience_ *= 2;
  present_ = latest_ = layout;
  expect(layout);
  balance_ = price_;
  missed_ = earned_ = 0;
  for (Habit& habit : habits_) assess(habit);
}

void Policy::note_retreat() {
  if (present_ && earned_ >= 2 * price_)
    patience_ = 1;
  else
    patience_ *= present_ && earned_ >= price_ ? backoff : backoff * backoff;
  present_.reset();
  balance_ = missed_ = 0;
  for (Habit& habit : habits_) assess(habit);
}

} // namespace cliffless::columns
