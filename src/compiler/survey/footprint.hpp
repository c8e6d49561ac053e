// How much of an array a launch uses.
#pragma once

#include "compiler/survey/behaviour.hpp"

namespace cliffless {

struct Footprint {
  explicit Footprint(const ArrayUse& use);

  /// All accesses repeat at this distance, as the fields of an array of structs do.
  std::uint64_t record_bytes = 1;
  /// Of each record: what the kernel uses, and the cache lines that this lies in.
  std::uint64_t used_bytes = 1, fetched_bytes = 1;
  double read = 0, written = 0;
  bool is_known = true;

  double waste() const { return double(fetched_bytes) / double(used_bytes); }
};

} // namespace cliffless
