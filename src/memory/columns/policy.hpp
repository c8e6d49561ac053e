// When an allocation gets columns, which ones, and when it returns to its declared layout.
//
// A balance gains what columns save each launch, or would have saved it. It loses what the
// conversions for each access in the declared layout cost, or would have cost. Columns are made
// once the balance has reached their cost, and dropped once as much has been lost. If that comes
// before they have paid off, the next ones back off exponentially.
#pragma once

#include "memory/columns/cost_model.hpp"

namespace cliffless::columns {

/// Knows no device, and only advises. Not thread-safe.
class Policy {
public:
  /// An eager policy converts whenever it can, whatever that costs.
  Policy(std::size_t bytes, const Costs& costs, bool is_eager);

  /// The present layout, unless it is the declared one.
  const std::optional<Layout>& present() const { return present_; }

  /// A launch uses the allocation through a pointer `offset` bytes into it. False if that needs the
  /// declared layout, which the caller then notes as a declared access.
  bool note_launch(const RecordUse& use, std::size_t offset, std::uint64_t items);
  /// Something needs this many of the bytes in the declared layout.
  void note_declared_access(std::size_t bytes, bool writes);

  /// The layout to change to, if the latest launch has paid for one.
  std::optional<Layout> advice();
  bool advises_restoring() const { return present_ && balance_ < 0 && !is_eager_; }

  void note_conversion(const Layout& layout);
  /// The allocation is back in its declared layout, or the advice could not be followed.
  void note_restored();
  /// Whether the last columns paid off, so that their memory is worth keeping.
  bool expects_columns() const { return backoff_ == 1; }

private:
  /// The launches of one kernel through one pointer.
  struct AccessProfile {
    Pattern pattern;
    double best_saving = 0; ///< For each step of its stride, with a column for each field.
    double saving = 0;      ///< With the present columns.
    bool fits = true;
    double steps = 0;
    std::uint64_t latest = 0, before_latest = 0; ///< The numbers of its launches.
  };

  bool adopt_stride(const RecordUse& use);
  AccessProfile& profile_of(const Pattern& pattern);
  void update_saving(AccessProfile& profile) const;
  double saving(const Pattern& pattern, const Layout& layout) const;
  Layout plan() const;
  double cost_of(const Layout& layout) const;
  void set_costs_for(const Layout& layout);
  double uncached_share() const;
  void credit(double bytes);

  const std::size_t bytes_;
  const Costs costs_;
  const bool is_eager_;

  std::uint32_t record_ = 0; ///< Zero until a launch has shown one.
  std::vector<AccessProfile> profiles_;
  std::uint64_t launches_ = 0;
  std::uint64_t loop_start_ = 0; ///< The launch at which the latest kernel last ran before.

  std::optional<Layout> present_;
  Layout latest_; ///< The last that was present, whose kernels are compiled.
  /// Of the present layout, or else of the likeliest: in all, and for each byte converted.
  double cost_ = 0, to_columns_ = 0, to_records_ = 0;
  bool is_dirty_ = false; ///< A kernel has written since the last declared access to everything.

  double balance_ = 0;
  double missed_ = 0; ///< What better columns than the present ones would have saved.
  double saved_ = 0;  ///< By the present columns.
  double backoff_ = 1;
};

} // namespace cliffless::columns
