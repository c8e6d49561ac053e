// Restores 32-bit loop counters that LLVM has spelled in 64 bits.
//
//   i = phi i64 (x, (i + step) & 0xffffffff)     =>     j = phi i32 (x, j + step);  i = zext j
//
// `int i; i += range` gives such a counter, since the range is a size_t. In the wide spelling its
// lanes are not provably adjacent. The low half of a sum depends on low halves alone, so j is that
// of i. A counter whose high half is used, and is no extension of the low one, is left alone.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// How the low half gives all that is ever used of the counter, if it does.
Extension extension_of(PHINode& counter) {
  const DataLayout& layout = counter.getDataLayout();
  const auto is_unsigned = [&](Value* value) {
    return computeKnownBits(value, layout).countMinLeadingZeros() >= 32;
  };
  const auto is_signed = [&](Value* value) { return ComputeNumSignBits(value, layout) > 32; };
  const auto uses_low_half = [](User* user) {
    return match(user, m_Shl(m_Value(), m_SpecificInt(32))) ||
           match(user, m_And(m_Value(), m_SpecificInt(UINT32_MAX))) ||
           (isa<TruncInst>(user) && user->getType()->isIntegerTy(32));
  };
  if (all_of(counter.incoming_values(), is_unsigned)) return Extension::zero;
  if (all_of(counter.incoming_values(), is_signed) || all_of(counter.users(), uses_low_half))
    return Extension::sign;
  return Extension::none;
}

void narrow(PHINode& counter, BasicBlock& latch) {
  Value* next = counter.getIncomingValueForBlock(&latch);
  LinearForm low_half(32);
  low_half.add(next, Extension::none, 1);
  if (low_half.factor_of(&counter) != 1 ||
      LinearForm::of(next, counter.getDataLayout()).factor_of(&counter) == 1)
    return;
  const Extension extension = extension_of(counter);
  if (extension == Extension::none) return;

  IRBuilder<> builder(&counter);
  PHINode* narrowed = builder.CreatePHI(builder.getInt32Ty(), 2);
  find_if(low_half.terms, [&](const Term& term) { return term.value == &counter; })->value =
      narrowed;
  for (auto [value, block] : zip(counter.incoming_values(), counter.blocks())) {
    builder.SetInsertPoint(block->getTerminator());
    narrowed->addIncoming(block == &latch ? low_half.emit(builder)
                                          : builder.CreateTrunc(value, builder.getInt32Ty()),
                          block);
  }
  for (User* user : counter.users()) cast<Instruction>(user)->dropPoisonGeneratingFlags();
  builder.SetInsertPoint(counter.getParent()->getFirstInsertionPt());
  counter.replaceAllUsesWith(
      builder.CreateIntCast(narrowed, counter.getType(), extension == Extension::sign));
  counter.eraseFromParent();
}

/// The same for the sums that use such counters, or any id.
void restore_conversion(Instruction& instruction) {
  Value* wide = nullptr;
  const bool extends = match(&instruction, m_Exact(m_AShr(m_Value(wide), m_SpecificInt(32))));
  const bool truncates =
      match(&instruction, m_Trunc(m_Value(wide))) && instruction.getType()->isIntegerTy(32);
  if ((!extends && !truncates) || !wide->getType()->isIntegerTy(64)) return;
  LinearForm low_half(32);
  low_half.add(&instruction, Extension::none, 1);
  if (low_half.factor_of(&instruction) || low_half.factor_of(wide)) return;
  IRBuilder<> builder(&instruction);
  instruction.replaceAllUsesWith(builder.CreateSExt(low_half.emit(builder), instruction.getType()));
}

} // namespace

void narrow_counters(Kernel& kernel) {
  const LoopInfo loops{DominatorTree(*kernel.item)};
  for (Loop* loop : loops.getLoopsInPreorder())
    for (PHINode& counter : make_early_inc_range(loop->getHeader()->phis()))
      if (counter.getType()->isIntegerTy(64)) narrow(counter, *loop->getLoopLatch());
  for (Instruction& instruction : instructions(*kernel.item)) restore_conversion(instruction);
  erase_dead_code(*kernel.item);
}

} // namespace cliffless
