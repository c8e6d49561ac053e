#include "compiler/prepare/prepare.hpp"

#include "compiler/analysis/arithmetic.hpp"
#include "compiler/interface/source_marks.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/output.hpp"
#include "compiler/math/math.hpp"
#include "support/error.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A function that is passed by address can only be inlined once its caller has been simplified.
constexpr unsigned most_inlining_rounds = 8;

constexpr StringRef prepared_flag = "cliffless.prepared";

SmallVector<Function*> entry_points(Module& module) {
  return SmallVector<Function*>(
      make_pointer_range(make_filter_range(module, [](Function& function) {
        return !function.isDeclaration() && !function.hasLocalLinkage();
      })));
}

const CallBase* remaining_call(Module& module) {
  for (Function* function : entry_points(module))
    for (Instruction& instruction : instructions(*function))
      if (auto* call = dyn_cast<CallBase>(&instruction))
        if (!call->getCalledFunction() || !call->getCalledFunction()->isDeclaration()) return call;
  return nullptr;
}

/// The plug-in has refused those that it could see, which leaves the ones in other files.
void refuse_group_operations_in_recursion(const Function& function) {
  for (const Instruction& instruction : instructions(function))
    if (const DILocation* line = instruction.getDebugLoc();
        group_operation(instruction) && is_in_recursion(line)) {
      while (is_in_library(*line->getScope()) && line->getInlinedAt()) line = line->getInlinedAt();
      throw Error(Error::Kind::build,
                  (line->getFilename() + ":" + Twine(line->getLine()) +
                   ": a kernel cannot call a group function from a recursive function")
                      .str());
    }
}

void flatten(Module& module, Lifetimes lifetimes) {
  for (unsigned round = 0; round < most_inlining_rounds; ++round) {
    inline_everything(module, lifetimes);
    for (Function* function : entry_points(module)) {
      refuse_group_operations_in_recursion(*function);
      protect_from_contraction(*function);
      run_passes(*function,
                 round == 0 ? "sroa<modify-cfg>,early-cse,simplifycfg"
                            : "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg",
                 nullptr);
    }
    if (!remaining_call(module)) return;
  }
  const Function* callee = remaining_call(module)->getCalledFunction();
  if (!callee) throw Error(Error::Kind::build, "the kernel calls a function through a pointer");
  // An image's own functions have no symbols.
  const DISubprogram* source = callee->getSubprogram();
  throw Error(Error::Kind::build,
              "the kernel calls " +
                  (source ? source->getName().str() : demangle(callee->getName())) +
                  " recursively, and a recursion cannot span files");
}

/// At -O1 Clang forbids unrolling on every loop that has no pragma, which says nothing of what the
/// author wants.
void allow_unrolling(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  SmallVector<Loop*, 4> all = loops.getLoopsInPreorder();
  erase_if(all, [](const Loop* loop) {
    return !loop->getLoopID() || hasUnrollTransformation(loop) == TM_ForcedByUser;
  });
  const auto is_forbidden = [](const Loop* loop) {
    return findOptionMDForLoop(loop, "llvm.loop.unroll.disable");
  };
  if (!all_of(all, is_forbidden)) return;
  for (Loop* loop : all)
    loop->setLoopID(makePostTransformationMetadata(function.getContext(), loop->getLoopID(),
                                                   {"llvm.loop.unroll."}, {}));
}

/// Short loops are unrolled now, since they often index the closure or a private array.
void simplify(Function& function) {
  allow_unrolling(function);
  run_passes(function, "instcombine<no-verify-fixpoint>,simplifycfg,sroa<modify-cfg>", nullptr);
  if (function.size() > 1)
    run_passes(function,
               "loop(loop-rotate),bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling;"
               "no-upperbound>,"
               "sroa<modify-cfg>,"
               "simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg",
               nullptr);
  run_passes(function, "early-cse<memssa>", nullptr);
}

/// Ids and ranges stay in memory until the loops over their dimensions are unrolled. The other
/// loops keep their form.
void promote_indexed_variables(Function& function) {
  allow_unrolling(function);
  run_passes(function,
             "bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,"
             "simplifycfg,sroa<modify-cfg>,early-cse,adce,simplifycfg",
             nullptr);
}

void run_steps(Module& module) {
  hide_all_but_entry_points(module);
  canonicalize_math(module);
  describe_group_operations(module);
  if (const std::uint64_t local_bytes = module_flag(module, spread_flag, 0)) {
    Function& item = *module.getFunction("cliffless.item");
    inline_everything(module, Lifetimes::marked);
    clear_variables_of_work_items(item);
    flatten(module, Lifetimes::marked);
    promote_indexed_variables(item);
    spread_groups(item, local_bytes);
    describe_group_operations(module);
  } else {
    keep_groups_serial(module);
    flatten(module, Lifetimes::as_written);
  }
  read_passed_constants(module);
  lower_group_statics(*module.getFunction("cliffless.item"));
  resolve_address_spaces(module);
  place_group_variables(module);
  Function* item = pass_ids_as_parameters(*module.getFunction("cliffless.item"));
  // That lets LLVM load both fields where the kernel chooses between two.
  item->addDereferenceableParamAttr(index_of(Parameter::closure), 1 << 16);
  for (Function* function : entry_points(module)) simplify(*function);
  if (forward_closure_copies(*item)) simplify(*item);
  item->removeParamAttr(index_of(Parameter::closure), Attribute::Dereferenceable);
  resolve_scopes(module);
  size_group_scratch(module);
  for (Function* function : entry_points(module))
    contract_multiply_adds(*function, module_flag(module, "cliffless.contract", 1) != 0);
  pass_fields_as_parameters(*item);
  inline_everything(module);
}

std::uint64_t fixed_bytes_of(Module& module) {
  const DataLayout& layout = module.getDataLayout();
  std::uint64_t bytes = module_flag(module, "cliffless.state_size", 0) +
                        module_flag(module, "cliffless.scratch_size", 0);
  for (const Function* function : entry_points(module))
    for (const Instruction& instruction : instructions(*function))
      if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
        bytes += variable->getAllocationSize(layout).value_or(TypeSize::getZero());
  for (const GlobalVariable& global : module.globals())
    if (!global.isConstant()) bytes += layout.getTypeAllocSize(global.getValueType());
  return bytes;
}

} // namespace

Signature prepare_module(Module& module) {
  if (module_flag(module, prepared_flag, 0) == 0) run_steps(module);
  Signature signature =
      describe_fields(*module.getFunction("cliffless.item"), describe_reach(module));
  signature.addresses = describe_addresses(*module.getFunction("cliffless.item"));
  signature.objects = describe_objects(*module.getFunction("cliffless.item"), signature.reach);
  signature.fixed_bytes = fixed_bytes_of(module);
  if (module_flag(module, has_group_statics_flag, 0) != 0)
    signature.static_local_bytes = module_flag(module, "cliffless.scratch_size", 0);
  signature.fusion = describe_fusion(module, signature);
  signature.computes_with_double = find_arithmetic(module, Type::DoubleTyID) != nullptr;
  signature.computes_with_half = find_arithmetic(module, Type::HalfTyID) != nullptr;
  const Function* print = module.getFunction(printf_name);
  signature.prints = print && !print->use_empty();
  return signature;
}

void mark_prepared(Module& module) {
  module.setModuleFlag(Module::Override, prepared_flag, std::uint32_t{1});
}

} // namespace cliffless
