// Turns a loop that clears a long private array into one fill.
//
//   for (i = 0; i < 32768; ++i) store <8 x i8> 0, t[i]     =>     memset(t, 0, 8 * 32768)
//
// Interleaved, the narrow elements of a few lanes fill only a part of a register. This runs after
// widening, so a store that is masked has become another instruction, or stores no constant. The
// loop touches no other memory and its stores are adjacent, so the fill writes the same bytes.
#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// Below this, the call costs more than it saves.
constexpr std::uint64_t fewest_bytes = 1024;

struct Fill {
  StoreInst* store;
  BasicBlock* before;
  Value *array, *byte;
  std::int64_t offset;
  std::uint64_t bytes;
};

/// The loop's only access, if that is a store in every round.
StoreInst* lone_store(const Loop& loop) {
  if (loop.getNumBlocks() > 1) return nullptr;
  auto accesses = make_filter_range(*loop.getHeader(), [](const Instruction& instruction) {
    return instruction.mayReadFromMemory() || instruction.mayHaveSideEffects();
  });
  auto* store = hasSingleElement(accesses) ? dyn_cast<StoreInst>(&*accesses.begin()) : nullptr;
  return store && store->isSimple() ? store : nullptr;
}

std::optional<Fill> fill_of(const Loop& loop, Evolution& evolution) {
  StoreInst* store = lone_store(loop);
  if (!store || !loop.getLoopPreheader()) return std::nullopt;
  Value* array = getUnderlyingObject(store->getPointerOperand());
  Value* byte = isBytewiseValue(store->getValueOperand(), store->getDataLayout());
  if (!isa<AllocaInst>(array) || !isa_and_present<ConstantInt>(byte)) return std::nullopt;

  const auto* address = dyn_cast<SCEVAddRecExpr>(evolution->getSCEV(store->getPointerOperand()));
  if (!address || address->getLoop() != &loop) return std::nullopt;
  const auto* step = dyn_cast<SCEVConstant>(address->getStepRecurrence(*evolution));
  const std::optional<APInt> first =
      evolution->computeConstantDifference(address->getStart(), evolution->getSCEV(array));
  const std::uint64_t size = access_size(*store),
                      bytes = size * evolution->getSmallConstantTripCount(&loop);
  if (!step || step->getAPInt().abs() != size || !first || bytes < fewest_bytes)
    return std::nullopt;
  const std::int64_t offset =
      first->getSExtValue() - std::int64_t(step->getAPInt().isNegative() ? bytes - size : 0);
  return Fill{store, loop.getLoopPreheader(), array, byte, offset, bytes};
}

/// Widening negates the tests of loops, which hides their lengths from ScalarEvolution.
void fold_negations(Function& body) {
  for (BasicBlock& block : body) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    for (Value* test = nullptr; branch && branch->isConditional() &&
                                match(branch->getCondition(), m_Not(m_Value(test)));) {
      branch->setCondition(test);
      branch->swapSuccessors();
    }
  }
}

SmallVector<Fill> find_fills(Function& body) {
  fold_negations(body);
  DominatorTree dominators(body);
  LoopInfo loops(dominators);
  Evolution evolution(body, dominators, loops);
  SmallVector<Fill> fills;
  for (const Loop* loop : loops.getLoopsInPreorder())
    if (const std::optional<Fill> fill = fill_of(*loop, evolution)) fills.push_back(*fill);
  return fills;
}

bool has_long_array(const Function& body) {
  return any_of(body.front(), [](const Instruction& instruction) {
    const auto* array = dyn_cast<AllocaInst>(&instruction);
    return array && *array->getAllocationSize(array->getDataLayout()) >= fewest_bytes;
  });
}

} // namespace

void fill_private_arrays(Kernel& kernel) {
  for (Function* body : kernel.bodies()) {
    if (!has_long_array(*body)) continue;
    const SmallVector<Fill> fills = find_fills(*body);
    if (fills.empty()) continue;
    for (const Fill& fill : fills) {
      IRBuilder<> builder(fill.before->getTerminator());
      builder.CreateMemSet(builder.CreatePtrAdd(fill.array, builder.getInt64(fill.offset)),
                           fill.byte, fill.bytes, Align(1));
      fill.store->eraseFromParent();
    }
    run_passes(*body, "loop(loop-deletion)", kernel.target.machine);
    kernel.remark(Pass::widen, true, nullptr, "a private array is cleared at once");
  }
}

} // namespace cliffless
