#include "probe.hpp"

#include "compiler/math/calls.hpp"
#include "compiler/math/math.hpp"
#include "compiler/target_list.hpp"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

#include <dlfcn.h>
#include <stdexcept>

namespace cliffless {

using namespace llvm;

namespace {

void check(LLVMErrorRef error) {
  if (error) throw std::runtime_error(LLVMGetErrorMessage(error));
}

LLVMOrcLLJITRef start_jit() {
  if (!dlopen("libsleef.so.3", RTLD_LAZY | RTLD_GLOBAL)) throw std::runtime_error(dlerror());
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, nullptr));
  return jit;
}

/// Turns each number of a straight line of code into a vector.
void widen(Function& function, unsigned lanes) {
  if (function.size() != 1) throw std::runtime_error("inline math must not branch");
  for (Instruction& instruction : function.front()) {
    for (Use& operand : instruction.operands())
      if (isa<ConstantInt, ConstantFP>(operand))
        operand = ConstantVector::getSplat(ElementCount::getFixed(lanes), cast<Constant>(operand));
    if (instruction.getType()->isVoidTy()) continue;
    instruction.mutateType(FixedVectorType::get(instruction.getType(), lanes));
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call) continue;
    Function& callee = *call->getCalledFunction();
    call->setCalledFunction(is_math_function(callee)
                                ? widened_math_function(callee, lanes)
                                : Intrinsic::getOrInsertDeclaration(function.getParent(),
                                                                    callee.getIntrinsicID(),
                                                                    call->getType()));
  }
}

Function& define_call(Module& module, std::string_view name, bool single,
                      const TargetDescription& target) {
  static unsigned count = 0;
  IRBuilder<> builder(module.getContext());
  Type* pointer = builder.getPtrTy();
  Function* function =
      Function::Create(FunctionType::get(builder.getVoidTy(), {pointer, pointer, pointer}, false),
                       Function::ExternalLinkage, "probe" + Twine(count++), module);
  function->addFnAttr("target-cpu", target.cpu);
  function->addFnAttr("target-features", target.features);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));

  Type* type = single ? builder.getFloatTy() : builder.getDoubleTy();
  SmallVector<Value*, 2> operands;
  for (unsigned i = 0; i < find_math_function(name)->operands; ++i)
    operands.push_back(builder.CreateLoad(type, function->getArg(i)));
  builder.CreateStore(call_math(builder, name, operands), function->getArg(2));
  builder.CreateRetVoid();
  return *function;
}

} // namespace

Probe::Probe(std::string_view name, bool single, unsigned lanes, const TargetDescription& target,
             Source source)
    : lanes_(lanes) {
  static LLVMOrcLLJITRef jit = start_jit();
  auto* context = new LLVMContext;
  auto* module = new Module("probe", *context);
  Function& function = define_call(*module, name, single, target);
  const std::string symbol = function.getName().str();

  const std::unique_ptr<Target> lowering = create_target(target);
  if (source == Source::inline_code) inline_math(*module, *lowering);
  if (lanes > 1) widen(function, lanes);
  lowering->lower_math(*module);
  if (verifyModule(*module, &errs())) throw std::runtime_error("the lowered IR is invalid");

  // The JIT takes the module and the context.
  const auto owner = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(wrap(context));
  check(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                    LLVMOrcCreateNewThreadSafeModule(wrap(module), owner)));
  LLVMOrcDisposeThreadSafeContext(owner);
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit, &address, symbol.c_str()));
  code_ = reinterpret_cast<decltype(code_)>(address);
}

} // namespace cliffless
