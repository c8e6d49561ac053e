// What the GPUs share whose code LLVM generates.
#include "compiler/lowering/lowering.hpp"

#include "compiler/ir/llvm_passes.hpp"
#include "compiler/targets/target.hpp"

using namespace llvm;

namespace cliffless {
namespace {

/// InstCombine sinks all that it can into a block that returns. Past the branches of several math
/// functions, that keeps the operands of each in registers instead of its one result. So it gets
/// to see that block without its return.
void combine_in_place(Function& function, TargetMachine* machine) {
  for (BasicBlock* block : to_vector(make_pointer_range(function)))
    if (isa<ReturnInst>(block->getTerminator())) block->splitBasicBlock(block->getTerminator());
  run_passes(function, "instcombine<no-verify-fixpoint>,simplifycfg", machine);
}

} // namespace

GlobalVariable* declare_dynamic_local_memory(Module& module, unsigned local_address_space) {
  auto* area = new GlobalVariable(module, ArrayType::get(Type::getInt8Ty(module.getContext()), 0),
                                  false, GlobalValue::ExternalLinkage, nullptr, "local_memory",
                                  nullptr, GlobalValue::NotThreadLocal, local_address_space);
  area->setAlignment(Align(128));
  return area;
}

std::uint64_t most_threads_in(ArrayRef<Value*> block, std::uint64_t limit) {
  std::uint64_t most = 1;
  for (const Value* count : block)
    most *= isa<ConstantInt>(count) ? cast<ConstantInt>(count)->getZExtValue() : limit;
  return std::clamp<std::uint64_t>(most, 1, limit);
}

void polish_for_gpu(Module& module, const Target& target) {
  place_constants_in_global_memory(module, target.global_address_space);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    run_passes(function, "sroa<modify-cfg>,early-cse,simplifycfg,jump-threading", target.machine);
    combine_in_place(function, target.machine);
    infer_address_spaces(function);
    run_passes(function, "loop-mssa(loop-rotate,licm),early-cse<memssa>", target.machine);
    unify_element_types(function);
    run_passes(
        function,
        "infer-alignment,load-store-vectorizer,loop(indvars),bound-unrolling,loop-unroll<O3>,"
        "sroa<modify-cfg>",
        target.machine);
    combine_in_place(function, target.machine);
    run_passes(function, "adce", target.machine);
    freeze_constant_addresses(function); // The code generator infers address spaces again.
    expand_wide_conversions(function);
  }
}

} // namespace cliffless
