// What a loop nest's accesses say about its dimensions, for the choice of a schedule.
#pragma once

#include "compiler/nests/loop_nest.hpp"

namespace cliffless {

struct NestProfile {
  /// Nothing if no schedule could gain. Otherwise it has recovered the nest's dimensions.
  static std::optional<NestProfile> of(LoopNest& nest);
  /// A quick look at whether `of` is worth a copy of the body.
  static bool may_gain(const Kernel& kernel);

  /// For Kernel::may_tile.
  double untuned_cost = 0;
  /// The stores are contiguous along it, so neighbouring lanes should differ in it.
  Dimension lanes;
  /// Work-items that differ in it repeat, in a loop, loads that vary along `lanes`.
  std::optional<Dimension> reuse;
  /// A load outside any loop is contiguous along it, and scattered along `lanes`.
  std::optional<Dimension> transposed;
  std::uint64_t transposed_bytes = 0; ///< Of the narrowest such load.

  /// An access in a loop is contiguous from round to round, and scattered along `lanes`.
  bool walks_rows = false;

  /// The work-items, or more if passes are eager.
  std::uint64_t items = 0;
  /// How many loads and stores a work-item makes in its loops.
  double accesses_in_loops = 0;
  /// Its neighbours along `lanes` make half of those too.
  bool has_table = false;
  /// The 32-bit words that a work-item carries around a loop, and those of the widest.
  unsigned carried_words = 0, widest_words = 1;
  /// The instructions that each further work-item adds to a jammed body.
  unsigned own_instructions = 0;
};

} // namespace cliffless
