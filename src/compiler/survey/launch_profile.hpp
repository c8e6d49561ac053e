// How often a launch runs each instruction, and where its accesses go, from a few hundred traces.
#pragma once

#include "compiler/interface/survey.hpp"
#include "compiler/ir/kernel.hpp"

#include <map>

namespace cliffless {

/// How far an address moves from a work-item to a neighbour, or from an iteration to the next.
class Step {
public:
  void add(std::int64_t bytes) { seen_.push_back(bytes); }

  std::size_t times_seen() const { return seen_.size(); }
  bool is_always_zero() const;
  /// The median of the distances. Zero if none was seen.
  std::uint64_t typical() const;
  /// Whether most distances are the typical one.
  bool is_regular() const;

private:
  std::vector<std::int64_t> seen_;
};

/// A load, a store or an atomic operation in global memory. Counts are for the whole launch.
struct Access {
  llvm::Instruction* instruction;
  std::uint64_t size = 0;
  bool reads = false, writes = false;
  double executions = 0;
  double distinct = 0;                 ///< How many different addresses it has, at most.
  bool is_guess = false;               ///< The address depends on what the kernel loads.
  bool in_data_dependent_loop = false; ///< Data decides how often it runs.
  Step lane{};                         ///< To the next work-item of a vector or a warp.
  std::vector<Step> across{};          ///< Along the launch's other axes.
  Step iteration{};                    ///< In the innermost loop that moves it.
  std::vector<std::int64_t> addresses{};
};

/// The accesses to one allocation.
struct ArrayUse {
  SampleLaunch::Array array;
  std::vector<Access> accesses;
};

struct LaunchProfile {
  llvm::DenseMap<const llvm::BasicBlock*, double> executions;
  std::map<std::uint64_t, ArrayUse> arrays;
  double data_dependent_executions = 0; ///< Of instructions, in loops of unknown trip count.
};

/// The kernel's ids are bound and its range is shaped, but it has no lanes yet.
LaunchProfile profile_launch(const Kernel& kernel, const SampleLaunch& launch);

/// How much of an array a launch uses.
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
