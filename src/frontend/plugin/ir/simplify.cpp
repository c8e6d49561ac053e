#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// A function may be inlined into itself this often: `apply(f)`, where f calls `apply(g)`, is no
/// recursion.
constexpr int max_self_nesting = 3;

bool promote_scalars(Function& function) {
  SmallVector<AllocaInst*> scalars;
  for (Instruction& instruction : function.getEntryBlock())
    if (auto* local = dyn_cast<AllocaInst>(&instruction); local && isAllocaPromotable(local))
      scalars.push_back(local);
  if (scalars.empty()) return false;
  DominatorTree dominators(function);
  PromoteMemToReg(scalars, dominators);
  return true;
}

Value* simpler_value(Instruction& instruction) {
  if (isa<CallBase>(instruction)) return nullptr;
  if (isa<BinaryOperator>(instruction) && instruction.getType()->isFPOrFPVectorTy()) return nullptr;
  return simplifyInstruction(&instruction, {instruction.getDataLayout(), &instruction});
}

bool fold_instructions(Function& function) {
  bool changed = false;
  SmallVector<WeakTrackingVH> dead;
  for (Instruction& instruction : instructions(function)) {
    if (Value* simpler = instruction.use_empty() ? nullptr : simpler_value(instruction)) {
      instruction.replaceAllUsesWith(simpler);
      changed = true;
    }
    if (isInstructionTriviallyDead(&instruction)) dead.emplace_back(&instruction);
  }
  return RecursivelyDeleteTriviallyDeadInstructionsPermissive(dead) || changed;
}

/// What is left of a sanitizer's check. With it goes the branch that chose it, and its condition.
bool is_forwarding_block(const BasicBlock& block) {
  const auto* branch = dyn_cast<BranchInst>(&block.front());
  return branch && branch->isUnconditional() && !block.isEntryBlock() &&
         block.getSingleSuccessor() != &block && block.getSingleSuccessor()->phis().empty() &&
         !branch->hasMetadata(LLVMContext::MD_loop);
}

bool fold_branches(Function& function) {
  bool changed = removeUnreachableBlocks(function);
  for (BasicBlock& block : make_early_inc_range(function))
    changed |= MergeBlockIntoPredecessor(&block) ||
               (is_forwarding_block(block) && TryToSimplifyUncondBranchFromEmptyBlock(&block));
  return changed;
}

/// Finds the function pointers and vtables of objects that stay in memory.
void forward_stored_pointers(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isPointerTy()) continue;
    BasicBlock::iterator position = load->getIterator();
    Value* stored = FindAvailableLoadedValue(load, load->getParent(), position, 64);
    if (stored && stored->getType() == load->getType()) load->replaceAllUsesWith(stored);
  }
}

int nesting(const CallInst& call, const Function& callee) {
  int count = 0;
  for (const DILocation* frame = call.getDebugLoc(); frame; frame = frame->getInlinedAt())
    count += frame->getScope() == callee.getSubprogram();
  return count;
}

/// The C++ library has `...` parameters that only steer overloading.
bool reads_variadic_arguments(const Function& function) {
  return function.isVarArg() && any_of(instructions(function), IsaPred<VAStartInst>);
}

bool is_check_hook(const Function& function) {
  return function.getSubprogram()->getName().starts_with("__cliffless_");
}

bool inline_one_level(Function& function, CheckHooks hooks, ArrayRef<Function*> spared) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallInst>(&instruction);
    const Function* callee = call ? call->getCalledFunction() : nullptr;
    if (callee && !callee->isDeclaration() && !reads_variadic_arguments(*callee) &&
        !is_contained(spared, callee) &&
        (hooks == CheckHooks::inlined || !is_check_hook(*callee)) &&
        nesting(*call, *callee) < max_self_nesting)
      calls.push_back(call);
  }
  bool changed = false;
  for (CallInst* call : calls) {
    InlineFunctionInfo info;
    changed |= InlineFunction(*call, info).isSuccess();
  }
  return changed;
}

} // namespace

void split_aggregates(Function& function) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return AssumptionAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  SROAPass(SROAOptions::PreserveCFG).run(function, analyses);
}

void simplify(Function& function) {
  for (bool changed = true; changed;) {
    changed = fold_branches(function);
    changed |= promote_scalars(function);
    changed |= fold_instructions(function);
  }
}

void flatten(Function& function, CheckHooks hooks, ArrayRef<Function*> spared,
             unsigned most_instructions) {
  while (function.getInstructionCount() <= most_instructions &&
         inline_one_level(function, hooks, spared)) {
    split_aggregates(function);
    simplify(function);
    forward_stored_pointers(function);
    simplify(function);
  }
}

void flatten(Module& kernel, CheckHooks hooks) {
  for (Function& function : kernel)
    if (is_entry_point(function)) flatten(function, hooks);
}

} // namespace cliffless::plugin
