// Whether gathers make a widened kernel slower than a scalar one.
//
//   for (k = starts[x]; k < starts[x + 1]; ++k) sum += values[k] * v[columns[k]];
//
// A gather takes longer for each lane than a scalar load, and as long for a lane that has left its
// loop. So where loops diverge, only arithmetic can pay for it. The exception is a search, in which
// each address waits for the last load: lanes then hide each other's latency.
//
// The figures are cycles for one work-item on a core that runs three or four instructions at once.
#include "compiler/analysis/slice.hpp"
#include "compiler/passes/choose_lanes.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

using namespace llvm;

namespace cliffless {
namespace {

constexpr double rounds_of_a_loop = 8;
/// Of the lanes in a ragged loop, half are taken to be active.
constexpr double waste_in_a_loop = 2;
constexpr double operation = 0.35, slow_operation = 5, misprediction = 12;
constexpr double gather_by_instruction = 1.2, gather_by_loads = 2.5;

bool is_gather(Instruction& access, const LaneShapes& shapes) {
  if (!isa<LoadInst, StoreInst>(access)) return false;
  const std::optional<std::int64_t> stride =
      likely_pieces(shapes, *address_of(access), Guess::to_be_tested).stride;
  return stride != 0 && !is_dense(stride, access);
}

/// Whether each lane's data decides when it leaves. If only its id does, as in a grid-stride loop,
/// neighbours leave at about the same time.
bool is_ragged(const Loop& loop, const LaneShapes& shapes) {
  const auto is_own_data = [&](const Value& source) {
    return isa<LoadInst>(source) && !shapes[&source].is_uniform();
  };
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  return shapes.is_divergent(loop) && any_of(exiting, [&](const BasicBlock* block) {
           return depends_on(*block->getTerminator()->getOperand(0), is_own_data);
         });
}

bool waits_for_itself(Instruction& load, const Loop& loop) {
  return backward_slice(address_of(load)->get(),
                        [&](const Use& use) { return !loop.isLoopInvariant(use.getUser()); })
      .contains(&load);
}

double scalar_cycles(const Instruction& instruction) {
  if (isa<PHINode, CastInst, GetElementPtrInst>(instruction)) return 0;
  const bool is_slow = instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv ||
                       (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction));
  return is_slow ? slow_operation : operation;
}

} // namespace

const Instruction* find_costly_gather(const Kernel& kernel, const LaneShapes& shapes) {
  const Target& target = kernel.target;
  SmallPtrSet<const Loop*, 4> ragged;
  for (const Loop* loop : shapes.loops.getLoopsInPreorder())
    if (is_ragged(*loop, shapes)) ragged.insert(loop);
  if (ragged.empty()) return nullptr;

  double scalar = 0, widened = 0, worst = 0;
  const Instruction* costliest = nullptr;
  for (BasicBlock* block : shapes.blocks()) {
    const Loop* loop = shapes.loops.getLoopFor(block);
    const double rounds = std::pow(rounds_of_a_loop, shapes.loops.getLoopDepth(block));
    double waste = 1;
    for (const Loop* outer = loop; outer; outer = outer->getParentLoop())
      if (ragged.contains(outer)) waste *= waste_in_a_loop;
    if (shapes.loops.isLoopHeader(block) && ragged.contains(loop))
      scalar += rounds / rounds_of_a_loop * misprediction;

    for (Instruction& instruction : *block) {
      scalar += rounds * scalar_cycles(instruction);
      double cycles = scalar_cycles(instruction) * 4 / target.vector_bytes;
      if (is_gather(instruction, shapes)) {
        if (loop && waits_for_itself(instruction, *loop)) return nullptr;
        cycles = target.fast_gather && access_size(instruction) >= 4 ? gather_by_instruction
                                                                     : gather_by_loads;
        if (waste > 1 && rounds * cycles > worst) {
          worst = rounds * cycles;
          costliest = &instruction;
        }
      }
      widened += rounds * waste * cycles;
    }
  }
  return widened > scalar ? costliest : nullptr;
}

} // namespace cliffless
