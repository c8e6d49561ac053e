// The searches for obstacles. Each has a source file of its own.
#pragma once

#include "compiler/survey/launch_profile.hpp"

namespace cliffless {

/// The user's own lines, never a header's. An instruction that has lost its line takes a
/// neighbour's in the computation.
SourceLine line_of(const llvm::Instruction& instruction);

/// Collects the instructions that make up each kind of obstacle, and keeps the kinds that matter.
class ObstacleCollector {
public:
  /// `cost` is in instructions of a whole launch. The line may be empty.
  void add(Obstacle obstacle, const SourceLine& line, double cost);
  /// For what costs the whole kernel its speed.
  void add(Obstacle obstacle, const SourceLine& line = {}) { add(std::move(obstacle), line, 1e30); }

  /// Those that add at least a tenth to a launch of so many instructions, the costliest first.
  std::vector<Obstacle> obstacles(double instructions) const;

private:
  struct Occurrence {
    Obstacle obstacle;
    SourceLine line;
    double cost;
  };

  std::map<Obstacle::Kind, std::vector<Occurrence>> occurrences_;
};

/// Strides, gathers, contention and memory across a bus. Marks the accesses that were seen to be
/// contiguous, for find_unproven_contiguity.
void find_in_accesses(const Kernel& kernel, const LaunchProfile& profile,
                      ObstacleCollector& collector);
/// Contiguous accesses that the optimizer could not prove so. Runs just before widening.
void find_unproven_contiguity(const Kernel& kernel, ObstacleCollector& collector);

/// In a whole launch.
struct Arithmetic {
  double instructions = 0; ///< Math functions count as many.
  double operations = 0;   ///< As in Survey.
};

double weight_of(const llvm::Instruction& instruction);
Arithmetic count_arithmetic(const Kernel& kernel, const LaunchProfile& profile);
/// Doubles in a kernel whose data is float, and math that is not run by the vector.
void find_in_arithmetic(const Kernel& kernel, const LaunchProfile& profile,
                        ObstacleCollector& collector);
Hotspot find_hotspot(const Kernel& kernel, const LaunchProfile& profile);
/// Takes a SIMD target's assembly, with its comments.
void find_spills(llvm::StringRef assembly, ObstacleCollector& collector);

} // namespace cliffless
