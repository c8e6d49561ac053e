// Collects the instructions that make up each kind of obstacle, and keeps the kinds that matter.
#pragma once

#include "compiler/survey/survey.hpp"

#include <map>

namespace llvm {
class Instruction;
} // namespace llvm

namespace cliffless {

/// The user's own lines, never a header's. An instruction that has lost its line takes a
/// neighbour's in the computation.
SourceLine line_of(const llvm::Instruction& instruction);

class Evidence {
public:
  /// `cost` is in instructions of a whole launch. The line may be empty.
  void add(Obstacle obstacle, const SourceLine& line, double cost);
  /// For what costs the whole kernel its speed.
  void add(Obstacle obstacle, const SourceLine& line = {}) { add(std::move(obstacle), line, 1e30); }

  /// Those that add at least a tenth to a launch of so many instructions, the costliest first.
  std::vector<Obstacle> obstacles(double instructions) const;

private:
  struct Exhibit {
    Obstacle obstacle;
    SourceLine line;
    double cost;
  };

  std::map<Obstacle::Kind, std::vector<Exhibit>> exhibits_;
};

} // namespace cliffless
