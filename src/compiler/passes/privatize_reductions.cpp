// Gives a work-item that reduces in a loop a private accumulator.
//
//   for (...) state += a[i]     =>     own = identity;  for (...) own += a[i];  state += own
//
// SYCL lets a reduction combine its terms in any order and grouping. Runs of lanes share one state
// on a CPU, so only after this may the loop be interleaved. A state that is indexed, or long, would
// cost more to copy than that gains.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {

constexpr std::uint32_t largest_state = 32;

void privatize_reductions(Kernel& kernel) {
  Function& item = *kernel.item;
  Argument* state = argument(item, Parameter::state);
  if (kernel.plan.state_size == 0 || kernel.plan.state_size > largest_state) return;
  const LoopInfo loops{DominatorTree(item)};
  bool reduces_in_loop = false;
  for (Instruction* access : loads_and_stores(item)) {
    const LinearForm address = LinearForm::of(*address_of(*access), item.getDataLayout());
    if (address.root != state) continue;
    if (!address.terms.empty()) return;
    reduces_in_loop |= loops.getLoopFor(access->getParent()) != nullptr;
  }
  if (!reduces_in_loop) return;

  IRBuilder<> builder(&item.front().front());
  Value* own = emit_bytes(builder, kernel.plan.state_size,
                          Align(std::max(kernel.plan.state_alignment, 8U)), "own");
  state->replaceAllUsesWith(own);
  const auto call = [&](StringRef name, ArrayRef<Value*> operands) {
    CallInst* added = builder.CreateCall(kernel.module.getFunction(name), operands);
    if (DISubprogram* scope = item.getSubprogram())
      added->setDebugLoc(DILocation::get(item.getContext(), 0, 0, scope));
  };
  Argument* closure = argument(item, Parameter::closure);
  call("cliffless.begin", {closure, own});
  for (BasicBlock& block : item) {
    if (!isa<ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    call("cliffless.combine", {closure, state, own});
  }
  inline_everything(kernel.module);
  run_passes(item, "sroa<modify-cfg>", nullptr);
}

} // namespace cliffless
