// Kernels are compiled for the host at first. NVIDIA's sizes and alignments are the host's, so the
// IR carries over as it is.
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace cliffless {

namespace {

/// A CPU runs a work-group on one thread, and has only one other scope.
void choose_cpu_scopes(Function& item) {
  const SyncScope::ID group = item.getContext().getOrInsertSyncScopeID("block");
  for (Instruction& instruction : instructions(item)) {
    if (!instruction.isAtomic()) continue;
    // Programs often name too narrow a scope for global memory, and get away with it elsewhere.
    const Use* address = address_of(instruction);
    const bool is_local =
        address ? getUnderlyingObjectAggressive(*address) == argument(item, Parameter::local_memory)
                : getAtomicSyncScopeID(&instruction) == group;
    setAtomicSyncScopeID(&instruction, is_local ? SyncScope::SingleThread : SyncScope::System);
  }
}

/// A number that is too large for a char or a short wraps, as it does in the host's scalar code.
/// C++ leaves that undefined, and vector code would saturate, but programs compare with the host.
void wrap_narrow_conversions(Function& item) {
  for (Instruction& instruction : make_early_inc_range(instructions(item))) {
    Type* type = instruction.getType();
    if (!isa<FPToSIInst, FPToUIInst>(instruction) || type->getScalarSizeInBits() >= 32) continue;
    IRBuilder<> builder(&instruction);
    Value* word = builder.CreateFPToSI(instruction.getOperand(0), type->getWithNewBitWidth(32));
    instruction.replaceAllUsesWith(builder.CreateTrunc(word, type));
    instruction.eraseFromParent();
  }
}

} // namespace

void retarget(Kernel& kernel) {
  if (kernel.is_simd()) {
    choose_cpu_scopes(*kernel.item);
    wrap_narrow_conversions(*kernel.item);
  }
  Module& module = kernel.module;
  module.setTargetTriple(kernel.machine.getTargetTriple());
  module.setDataLayout(kernel.machine.createDataLayout());
  for (Function& function : module) {
    function.setComdat(nullptr);
    commit_multiply_adds(function, kernel.target.has_fma);
  }
  for (auto [index, constant] : enumerate(module.globals())) {
    constant.setComdat(nullptr);
    constant.setSection("");
    constant.setName("constant_" + Twine(index)); // PTX allows few characters in a name.
  }
}

} // namespace cliffless
