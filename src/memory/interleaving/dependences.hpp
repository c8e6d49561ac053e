// Finds which slabs of earlier launches each slab must wait for.
#pragma once

#include "memory/interleaving/slabs.hpp"

namespace cliffless::interleaving {

/// Builds a schedule, launch by launch.
class ScheduleBuilder {
public:
  /// Changes nothing and returns false if the slabs would wait for very many others each.
  bool append(std::vector<Slab> slabs);

  const TileSchedule& schedule() const { return schedule_; }
  std::span<const Slab> slabs() const { return slabs_; }

private:
  struct Use {
    AddressRange bytes;
    TileSchedule::SlabIndex slab;
  };
  /// Sorted by their first bytes.
  using UseList = std::vector<Use>;

  TileSchedule schedule_;
  std::vector<Slab> slabs_;
  UseList reads_, writes_;
  std::vector<double> progress_; ///< How far through its launch each slab starts.
};

} // namespace cliffless::interleaving
