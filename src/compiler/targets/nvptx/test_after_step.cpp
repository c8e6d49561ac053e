// Tests a loop's counter after its step, so that the old value needs no register of its own.
//
//   next = i + 1;  go on if (i < 255 && ...)     =>     go on if (next < 256 && ...)
//
// LLVM does this for a test that stands alone, but not for one that is part of a longer condition.
// In a GPU's shortest loops the extra move is a tenth of the time. InstCombine would undo it, so it
// runs last. The two tests agree if neither the counter's step nor the limit's can wrap.
#include "compiler/analysis/evolution.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::nvptx {
namespace {

void test_next(PHINode& counter, BasicBlock& latch, const DominatorTree& dominators,
               Evolution& evolution) {
  auto* next = dyn_cast<Instruction>(counter.getIncomingValueForBlock(&latch));
  const APInt *step = nullptr, *limit = nullptr;
  if (!next || !counter.getType()->isIntegerTy(32) || !counter.hasNUses(2) ||
      !match(next, m_NUWAdd(m_Specific(&counter), m_APInt(step))))
    return;
  auto* test =
      dyn_cast<ICmpInst>(*find_if(counter.users(), [&](User* user) { return user != next; }));
  if (!test || !test->isUnsigned() || test->getParent() != &latch ||
      isa<BranchInst>(test->user_back()) || !match(test->getOperand(1), m_APInt(limit)) ||
      !dominators.dominates(next, test))
    return;
  bool overflows = false;
  const APInt moved = limit->uadd_ov(*step, overflows);
  // The step's flag is no proof: a step whose result is never used may be poison.
  if (overflows || evolution->getUnsignedRangeMax(evolution->getSCEV(&counter)).ugt(~*step)) return;

  // A move that LLVM cannot see through, or its strength reduction would restore the old form.
  InlineAsm* move = InlineAsm::get(FunctionType::get(counter.getType(), counter.getType(), false),
                                   "mov.b32 $0, $1;", "=r,r", false);
  CallInst* stepped = CallInst::Create(move, next, "", std::next(next->getIterator()));
  next->replaceUsesWithIf(stepped, [&](Use& use) { return use.getUser() != stepped; });
  test->setSameSign(false);
  test->setOperand(0, stepped);
  test->setOperand(1, ConstantInt::get(counter.getType(), moved));
}

} // namespace

void test_after_step(Kernel& kernel) {
  Function& run = *kernel.module.getFunction("cliffless_run");
  DominatorTree dominators(run);
  LoopInfo loops(dominators);
  Evolution evolution(run, dominators, loops);
  for (Loop* loop : loops.getLoopsInPreorder())
    if (BasicBlock* latch = loop->getLoopLatch())
      for (PHINode& counter : loop->getHeader()->phis())
        test_next(counter, *latch, dominators, evolution);
}

} // namespace cliffless::nvptx
