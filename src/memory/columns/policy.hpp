// When an allocation gets columns, which ones, and when it gives them up.
//
// Each launch earns what columns save it, or would have saved it. Each look at the declared layout
// pays what the conversions for it cost, or would have cost. Columns come once the balance has
// reached their price, and go once as much has been lost. Columns that go before they have paid off
// make the next ones wait several times as long.
#pragma once

#include "memory/columns/traffic.hpp"

namespace cliffless::columns {

/// Knows no device, and only advises. Not thread-safe.
class Policy {
public:
  /// An eager policy converts whenever it can, whatever that costs.
  Policy(std::size_t bytes, const Prices& prices, bool is_eager);

  /// The present layout, unless it is the declared one.
  const std::optional<Layout>& present() const { return present_; }

  /// A launch uses the allocation through a pointer `offset` bytes into it. False if that needs the
  /// declared layout, which the caller then notes as a look.
  bool note_launch(const RecordUse& use, std::size_t offset, std::uint64_t items);
  /// Something needs this many of the bytes in the declared layout.
  void note_look(std::size_t bytes, bool writes);

  /// The layout to change to, if the latest launch has paid for one.
  std::optional<Layout> advice();
  bool advises_retreat() const { return present_ && balance_ < 0 && !is_eager_; }

  void note_conversion(const Layout& layout);
  /// The allocation is back in its declared layout, or the advice could not be followed.
  void note_retreat();
  /// Whether the last columns paid off, so that their memory is worth keeping.
  bool expects_columns() const { return patience_ == 1; }

private:
  /// The launches of one kernel through one pointer.
  struct Habit {
    Pattern pattern;
    double best_saving = 0; ///< For each visit, with a column for each of its fields.
    double saving = 0;      ///< With the present columns.
    bool fits = true;
    double visits = 0;
    std::uint64_t latest = 0, before_latest = 0; ///< The numbers of its launches.
  };

  bool adopt_stride(const RecordUse& use);
  Habit& habit_of(const Pattern& pattern);
  void assess(Habit& habit) const;
  double saving(const Pattern& pattern, const Layout& layout) const;
  Layout plan() const;
  double price_of(const Layout& layout) const;
  void expect(const Layout& layout);
  double share() const;
  void earn(double bytes);

  const std::size_t bytes_;
  const Prices prices_;
  const bool is_eager_;

  std::uint32_t record_ = 0; ///< Zero until a launch has shown one.
  std::vector<Habit> habits_;
  std::uint64_t launches_ = 0;
  std::uint64_t loop_start_ = 0; ///< The launch at which the latest habit last ran before.

  std::optional<Layout> present_;
  Layout latest_; ///< The last that was present, whose kernels are compiled.
  /// Of the present layout, or else of the likeliest: in all, and for each byte converted.
  double price_ = 0, to_columns_ = 0, to_records_ = 0;
  bool is_dirty_ = false; ///< A kernel has written since the last look at everything.

  double balance_ = 0;
  double missed_ = 0; ///< What better columns than the present ones would have saved.
  double earned_ = 0; ///< By the present columns.
  double patience_ = 1;
};

} // namespace cliffless::columns
