#include "compiler/entry/simd_target.hpp"

#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/output.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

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

/// LLVM 22's loop vectoriser keeps the constant distance between two accesses in 32 bits, and so
/// takes those that are 4 GiB apart for neighbours. Such a distance is made of large constants.
bool has_far_offsets(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  Evolution evolution(function, dominators, loops);
  return any_of(loads_and_stores(function), [&](Instruction* access) {
    return SCEVExprContains(evolution->getSCEV(*address_of(*access)), [](const SCEV* part) {
      const auto* number = dyn_cast<SCEVConstant>(part);
      return number && number->getAPInt().getSignificantBits() > 29;
    });
  });
}

} // namespace

void SimdTarget::adapt(Kernel& kernel) const {
  choose_cpu_scopes(*kernel.item);
  wrap_narrow_conversions(*kernel.item);
}

void SimdTarget::lower_output(Module& module) const {
  if (Function* print = module.getFunction(printf_name)) print->setName("printf");
  if (Function* fail = module.getFunction(assert_fail_name)) fail->setName("__assert_fail");
}

void SimdTarget::polish(Kernel& kernel) const {
  const bool vectorizes_loops = kernel.lanes == 1 && !kernel.disabled.contains(Pass::widen);
  for (Function& function : kernel.module) {
    if (function.isDeclaration()) continue;
    run_passes(function,
               cleanup_passes.str() + ",loop-mssa(loop-rotate,licm),early-cse<memssa>" +
                   (vectorizes_loops ? ",loop(indvars)" : ""),
               machine);
    if (kernel.unrolls_blocks)
      run_passes(function,
                 "loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,sroa<modify-cfg>,"
                 "early-cse,simplifycfg",
                 machine);
    run_passes(function,
               vectorizes_loops && !has_far_offsets(function)
                   ? "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,adce"
                   : "adce",
               machine);
  }
}

std::string SimdTarget::emit(Module& module, Format format) const {
  // The comments tell a reader, and the survey, of loops and spills.
  machine->Options.MCOptions.AsmVerbose = format == Format::assembly;
  return generate_code(module, *machine,
                       format == Format::assembly ? CodeGenFileType::AssemblyFile
                                                  : CodeGenFileType::ObjectFile);
}

} // namespace cliffless
