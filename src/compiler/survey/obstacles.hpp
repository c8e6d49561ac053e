// The searches for obstacles. Each has a source file of its own.
#pragma once

#include "compiler/survey/behaviour.hpp"
#include "compiler/survey/evidence.hpp"

namespace cliffless {

/// Strides, gathers, contention and memory across a bus. Marks the accesses whose lanes are
/// neighbours, for find_hidden_neighbours.
void find_in_accesses(const Kernel& kernel, const Behaviour& behaviour, Evidence& evidence);
/// Accesses whose lanes are neighbours, but which the optimizer could not prove so. Runs just
/// before widening.
void find_hidden_neighbours(const Kernel& kernel, Evidence& evidence);

/// In a whole launch.
struct Arithmetic {
  double instructions = 0; ///< Math functions count as many.
  double operations = 0;   ///< As in Survey.
};

double weight_of(const llvm::Instruction& instruction);
Arithmetic count_arithmetic(const Kernel& kernel, const Behaviour& behaviour);
/// Doubles in a kernel whose data is float, and math that is not run by the vector.
void find_in_arithmetic(const Kernel& kernel, const Behaviour& behaviour, Evidence& evidence);
/// Takes a SIMD target's assembly, with its comments.
void find_spills(llvm::StringRef assembly, Evidence& evidence);

} // namespace cliffless
