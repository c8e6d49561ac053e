#include "frontend/plugin/ir/strip_host_code.hpp"

#include "compiler/builtins/math_functions.hpp"
#include "frontend/plugin/ir/failures.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// The name of the undefined function that is called, or nothing.
StringRef external_name(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  return callee && callee->isDeclaration() ? callee->getName() : "";
}

/// Sends every branch to a sanitizer's report the other way. Merely marking the report unreachable
/// would promise that the check holds, and some checks are of well-defined behaviour.
void bypass(BasicBlock& report) {
  for (BasicBlock* block : to_vector(predecessors(&report)))
    if (auto* branch = dyn_cast<BranchInst>(block->getTerminator());
        branch && branch->isConditional())
      branch->setCondition(
          ConstantInt::getBool(report.getContext(), branch->getSuccessor(0) != &report));
}

/// The operation of a constrained intrinsic, in the only environment that devices have: round to
/// nearest, no traps.
Value* unconstrained(ConstrainedFPIntrinsic& call, IRBuilder<>& builder) {
  const SmallVector<Value*> operands(call.arg_begin(),
                                     call.arg_begin() + call.getNonMetadataArgCount());
  if (auto* compare = dyn_cast<ConstrainedFPCmpIntrinsic>(&call))
    return builder.CreateFCmp(compare->getPredicate(), operands[0], operands[1]);

  const auto instruction = [&](unsigned opcode) {
    return Instruction::isCast(opcode)
               ? builder.CreateCast(static_cast<Instruction::CastOps>(opcode), operands[0],
                                    call.getType())
               : builder.CreateNAryOp(opcode, operands);
  };
  switch (call.getIntrinsicID()) {
#define INSTRUCTION(NAME, ARGUMENTS, ROUNDS, CONSTRAINED)                                          \
  case Intrinsic::CONSTRAINED: return instruction(Instruction::NAME);
#define CMP_INSTRUCTION(NAME, ARGUMENTS, ROUNDS, CONSTRAINED, NODE)
#define FUNCTION(NAME, ARGUMENTS, ROUNDS, CONSTRAINED)                                             \
  case Intrinsic::CONSTRAINED:                                                                     \
    return builder.CreateIntrinsic(call.getType(), Intrinsic::NAME, operands);
#include <llvm/IR/ConstrainedOps.def>
  default: llvm_unreachable("ConstrainedOps.def lists every constrained intrinsic");
  }
}

Value* emit_printf(IRBuilder<>& builder, ArrayRef<Value*> operands) {
  auto* type = FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(), /*isVarArg=*/true);
  Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction("__cliffless_printf", type), operands);
}

/// Emits what a call means on a device and returns its result, poison if it has none. Returns null
/// for a call that stays.
Value* lower(CallInst& call) {
  IRBuilder<> builder(&call);
  Value* const nothing = PoisonValue::get(builder.getInt8Ty());
  const auto operand = [&](unsigned index) { return call.getArgOperand(index); };

  if (auto* constrained = dyn_cast<ConstrainedFPIntrinsic>(&call))
    return unconstrained(*constrained, builder);
  if (isa<InstrProfInstBase>(call)) return nothing;
  switch (call.getIntrinsicID()) {
  case Intrinsic::expect:
  case Intrinsic::expect_with_probability:
  case Intrinsic::annotation:
  case Intrinsic::ptr_annotation: return operand(0);
  case Intrinsic::var_annotation:
  case Intrinsic::fake_use: return nothing;
  // Otherwise the answer would differ between the variants of a kernel.
  case Intrinsic::is_constant: return builder.getFalse();
  default: break;
  }

  const StringRef name = external_name(call);
  if (name == "__cliffless_on_device") return builder.getTrue();
  if (is_contained(
          {"__cyg_profile_func_enter", "__cyg_profile_func_exit", "__asan_handle_no_return"}, name))
    return nothing;
  if (name.starts_with("__ubsan_handle_") || name == "llvm.ubsantrap") {
    bypass(*call.getParent());
    return nothing;
  }
  if (name == "__assert_fail" || name.starts_with("_ZSt21__glibcxx_assert_fail")) {
    // The C++ library passes the condition last.
    SmallVector<Value*> report(call.args());
    if (name != "__assert_fail") std::ranges::rotate(report, report.end() - 1);
    emit_assert_fail(builder, report);
    return nothing;
  }
  if (is_contained({"printf", "__printf_chk"}, name))
    return emit_printf(builder,
                       SmallVector<Value*>(drop_begin(call.args(), name == "printf" ? 0 : 1)));
  if (name == "puts") return emit_printf(builder, {builder.CreateGlobalString("%s\n"), operand(0)});
  if (is_contained({"abs", "labs", "llabs"}, name))
    return builder.CreateBinaryIntrinsic(Intrinsic::abs, operand(0), builder.getFalse());

  if (is_contained({"memcpy", "__memcpy_chk"}, name))
    builder.CreateMemCpy(operand(0), {}, operand(1), {}, operand(2));
  else if (is_contained({"memmove", "__memmove_chk"}, name))
    builder.CreateMemMove(operand(0), {}, operand(1), {}, operand(2));
  else if (is_contained({"memset", "__memset_chk"}, name))
    builder.CreateMemSet(operand(0), builder.CreateTrunc(operand(1), builder.getInt8Ty()),
                         operand(2), {});
  else
    return nullptr;
  return operand(0);
}

} // namespace

void strip_attributes(Function& function, bool is_external) {
  LLVMContext& context = function.getContext();
  AttrBuilder kept(context);
  for (const auto kind : {Attribute::Memory, Attribute::MustProgress, Attribute::NoReturn,
                          Attribute::WillReturn, Attribute::Convergent})
    if (function.hasFnAttribute(kind)) kept.addAttribute(function.getFnAttribute(kind));
  kept.addAttribute(Attribute::NoUnwind);

  // A device has no errno.
  if (is_external && is_libm_function(function.getName())) {
    const bool takes_pointer = any_of(function.args(), [](const Argument& argument) {
      return argument.getType()->isPointerTy();
    });
    kept.addMemoryAttr(takes_pointer ? MemoryEffects::argMemOnly() : MemoryEffects::none());
    kept.addAttribute(Attribute::WillReturn);
  }
  function.setAttributes(
      function.getAttributes().removeFnAttributes(context).addFnAttributes(context, kept));
}

void strip_body(Function& function) {
  // A throw ends the kernel, so the landing pads die.
  for (BasicBlock& block : function)
    if (auto* invoke = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(invoke);
  replace_throws(function);

  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call) continue;
    if (Value* result = lower(*call)) {
      if (!call->use_empty()) call->replaceAllUsesWith(result);
      call->eraseFromParent();
    } else {
      call->setAttributes(call->getAttributes().removeFnAttributes(function.getContext()));
    }
  }
}

} // namespace cliffless::plugin
