#include "compiler/math/calls.hpp"

#include "compiler/math/math.hpp"
#include "support/error.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

namespace cliffless {

using namespace llvm;

namespace {

constexpr StringLiteral prefix = "cliffless.math.";

Function* declare_pure(Module& module, StringRef symbol, Type* type, unsigned operands) {
  if (Function* known = module.getFunction(symbol)) return known;
  const SmallVector<Type*, 3> parameters(operands, type);
  Function* function = Function::Create(FunctionType::get(type, parameters, false),
                                        Function::ExternalLinkage, symbol, module);
  if (function->isIntrinsic()) return function;
  function->setDoesNotAccessMemory();
  for (const auto kind : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoSync,
                          Attribute::NoFree, Attribute::NoCallback, Attribute::Speculatable})
    function->addFnAttr(kind);
  return function;
}

std::string math_symbol(StringRef name, Type* type) {
  std::string symbol = (prefix + name + ".").str();
  if (auto* vector = dyn_cast<FixedVectorType>(type))
    symbol += "v" + std::to_string(vector->getNumElements());
  return symbol + "f" + std::to_string(type->getScalarSizeInBits());
}

} // namespace

StringRef math_name(const Function& function) {
  return function.getName().drop_front(prefix.size()).split('.').first;
}

bool is_math_function(const Function& function) { return function.getName().starts_with(prefix); }

bool is_math_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledFunction() && is_math_function(*call->getCalledFunction());
}

Function* widened_math_function(Function& scalar, unsigned lanes) {
  assert(is_math_function(scalar) && "only math functions have vector forms");
  Type* type = FixedVectorType::get(scalar.getReturnType(), lanes);
  return declare_pure(*scalar.getParent(), math_symbol(math_name(scalar), type), type,
                      scalar.arg_size());
}

Value* call_pure(IRBuilderBase& builder, StringRef symbol, Values operands) {
  Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(declare_pure(module, symbol, operands[0]->getType(), operands.size()),
                            operands);
}

Value* call_math(IRBuilderBase& builder, std::string_view name, Values operands) {
  return call_pure(builder, math_symbol(name, operands[0]->getType()), operands);
}

void rewrite_math_calls(Module& module, MathRewrite rewrite) {
  std::vector<CallInst*> calls;
  for (Function& function : module)
    if (is_math_function(function))
      for (User* user : function.users()) calls.push_back(cast<CallInst>(user));

  for (CallInst* call : calls) {
    const MathFunction* function = find_math_function(math_name(*call->getCalledFunction()));
    if (!function)
      throw Error(Error::Kind::build,
                  "unknown math function " + call->getCalledFunction()->getName().str());
    IRBuilder<> builder(call);
    const SmallVector<Value*, 3> operands(call->args());
    if (Value* replacement = rewrite(builder, *function, operands)) {
      call->replaceAllUsesWith(replacement);
      call->eraseFromParent();
    }
  }

  for (Function& function : make_early_inc_range(module))
    if (is_math_function(function) && function.use_empty()) function.eraseFromParent();
}

Value* for_each_lane(IRBuilderBase& builder, Values operands, function_ref<Value*(Values)> scalar) {
  auto* type = dyn_cast<FixedVectorType>(operands[0]->getType());
  if (!type) return scalar(operands);
  Value* result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    SmallVector<Value*, 3> elements;
    for (Value* operand : operands) elements.push_back(builder.CreateExtractElement(operand, lane));
    result = builder.CreateInsertElement(result, scalar(elements), lane);
  }
  return result;
}

std::vector<Function*> link_math_library(Module& module, std::string_view bitcode,
                                         std::string_view name) {
  const auto failure = [name](const std::string& cause) {
    return Error(Error::Kind::build, "cannot link " + std::string(name) + ": " + cause);
  };
  auto library = getLazyBitcodeModule(MemoryBufferRef(bitcode, name), module.getContext());
  if (!library) throw failure(toString(library.takeError()));

  // The kernel's target and module flags are the ones that count.
  Module& source = **library;
  source.setTargetTriple(module.getTargetTriple());
  while (!source.named_metadata_empty()) source.eraseNamedMetadata(&*source.named_metadata_begin());

  // Its bodies are yet to be read, and its own layout says where their variables are.
  const DataLayout layout = module.getDataLayout();
  module.setDataLayout(source.getDataLayout());
  StringSet<> linked;
  const auto note = [&](Module&, const StringSet<>& names) { linked = names; };
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded, note))
    throw failure("its symbols clash with the kernel's");
  module.setDataLayout(layout);

  std::vector<Function*> functions;
  for (GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration() || !linked.contains(object.getName())) continue;
    object.setLinkage(GlobalValue::InternalLinkage);
    auto* function = dyn_cast<Function>(&object);
    if (!function) continue;
    for (const char* key : {"target-cpu", "target-features", "tune-cpu", "frame-pointer"})
      function->removeFnAttr(key);
    // A library marks its long and rare paths as noinline.
    if (!function->hasFnAttribute(Attribute::NoInline))
      function->addFnAttr(Attribute::AlwaysInline);
    functions.push_back(function);
  }
  return functions;
}

} // namespace cliffless
