#include "compiler/interface/debuggable.hpp"

#include "compiler/builtins/math_functions.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/math/math.hpp"
#include "compiler/target_list.hpp"
#include "support/arithmetic.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr StringRef external_prefix = "__cliffless_external.",
                    group_variable = "__cliffless_group_variable";

/// Only a recursion is any deeper.
constexpr unsigned deepest_inlining = 64;

SmallVector<CallInst*> calls_of(Function& function) {
  SmallVector<CallInst*> calls;
  for (User* user : function.users())
    if (auto* call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == &function)
      calls.push_back(call);
  return calls;
}

/// The images are in the order of the declarations.
void bind_imports(Module& module, std::span<const KernelImage* const> imports) {
  Type* pointer = PointerType::getUnqual(module.getContext());
  const FunctionCallee find = module.getOrInsertFunction("__cliffless_import", pointer, pointer);
  auto image = imports.begin();
  for (Function& function : module) {
    if (!function.getName().starts_with(external_prefix)) continue;
    if (!function.isDeclaration()) {
      function.setName("cliffless.item");
      continue;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(*image++);
    for (CallInst* call : calls_of(function)) {
      IRBuilder<> builder(call);
      call->setCalledOperand(
          builder.CreateCall(find, builder.CreateIntToPtr(builder.getInt64(address), pointer)));
    }
    function.setName("");
  }
}

/// The plug-in has computed such calls for a device, and here the C library does.
bool is_long_double_function(StringRef name) {
  return name.consume_back("l") && is_libm_function(name);
}

/// The plug-in has shown that whatever else a device lacks is named only by code that never runs.
void define_the_unreachable(Module& module) {
  for (Function& function : module) {
    const StringRef name = function.getName();
    if (!function.isDeclaration() || name.starts_with("__cliffless_") || is_libm_function(name) ||
        is_long_double_function(name))
      continue;
    if (function.isTargetIntrinsic()) function.setName("");
    if (function.isIntrinsic()) continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &function));
    builder.CreateIntrinsic(Intrinsic::trap, {});
    builder.CreateUnreachable();
  }
  for (GlobalVariable& variable : module.globals()) {
    variable.setThreadLocal(false);
    if (!variable.isDeclaration()) continue;
    if (!variable.getValueType()->isSized())
      variable.replaceInitializer(ConstantInt::getFalse(module.getContext()));
    variable.setInitializer(Constant::getNullValue(variable.getValueType()));
    variable.setLinkage(GlobalValue::InternalLinkage);
  }
}

/// There is a variable for each way in which an entry point reaches such a call.
void make_group_variables_global(Module& module) {
  Function* marker = module.getFunction(group_variable);
  if (!marker) return;
  for (unsigned depth = 0; depth < deepest_inlining; ++depth) {
    SetVector<Function*> callers;
    for (CallInst* call : calls_of(*marker)) callers.insert(call->getFunction());
    for (Function* caller : callers) {
      for (CallInst* call : calls_of(*caller)) {
        InlineFunctionInfo info;
        InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false);
      }
      if (caller->hasLocalLinkage() && caller->use_empty()) caller->eraseFromParent();
    }
  }
  lower_calls(module, group_variable, [&](CallInst& call) {
    Type* type = ArrayType::get(Type::getInt8Ty(module.getContext()),
                                cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
    auto* variable = new GlobalVariable(module, type, false, GlobalValue::InternalLinkage,
                                        Constant::getNullValue(type));
    variable->setAlignment(Align(128));
    return variable;
  });
}

} // namespace

std::string compile_for_debugger(std::string_view bitcode,
                                 std::span<const KernelImage* const> imports,
                                 const TargetDescription& description) {
  Workspace workspace(bitcode);
  Module& module = workspace.module();
  bind_imports(module, imports);
  define_the_unreachable(module);
  make_group_variables_global(module);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr(Attribute::OptimizeNone);
    function.addFnAttr(Attribute::NoInline);
    function.addFnAttr("frame-pointer", "all");
    function.setUWTableKind(UWTableKind::Async);
  }
  canonicalize_math(module);
  const std::unique_ptr<Target> target = create_target(description);
  expand_small_powers(module, *target);
  inline_math(module, *target);
  target->lower_math(module);
  std::string code = target->emit(module, Target::Format::loadable);
  workspace.throw_errors();
  return code;
}

LaunchPlan plan_for_debugger(std::string_view bitcode) {
  Workspace workspace(bitcode);
  LaunchPlan plan;
  plan.tile.fill(UINT32_MAX);
  plan.state_size = module_flag(workspace.module(), "cliffless.state_size", 0);
  plan.state_alignment =
      std::max<std::uint64_t>(module_flag(workspace.module(), "cliffless.state_alignment", 1), 1);
  // Too much for the stack of a thread that is not ours.
  plan.stack_bytes = mebibyte;
  return plan;
}

} // namespace cliffless
