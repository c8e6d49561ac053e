// Gives each math function one spelling, whatever flags the program was compiled with.
//
//   call @sqrtf(x)           ->  call @llvm.sqrt.f32(x)
//   call @sinf(x)            ->  call @cliffless.math.sin.f32(x)
//   call @llvm.sin.f32(x)    ->  call @cliffless.math.sin.f32(x)
//   call afn @sinf(x)        ->  call afn @cliffless.math.native_sin.f32(x)
//   call @frexpf(x, p)       ->  a body from builtins/library/derived.cpp
//   call @cexpf(z)           ->  a body from builtins/library/complex.cpp
//
// A function that the program defines itself stays, and so does long double.
#include "compiler/analysis/named_calls.hpp"
#include "compiler/builtins/bitcode.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/math/math.hpp"

#include <llvm/IR/InstIterator.h>

namespace cliffless {

using namespace llvm;
using Form = MathFunction::Form;

namespace {

bool is_float_or_double(const Type* type) { return type->isFloatTy() || type->isDoubleTy(); }

/// The table's row for a function of libm or of our headers, or for one of LLVM's inexact ones.
const MathFunction* identify(const Function& callee) {
  if (!callee.isDeclaration() || callee.arg_empty()) return nullptr;
  Type* type = callee.getArg(0)->getType();
  if (callee.isIntrinsic()) {
    const StringRef name = callee.getName().split('.').second.split('.').first;
    const MathFunction* function = find_math_function(name == "powi" ? "pow" : name);
    if (!function || function->form == Form::exact) return nullptr;
    if (function->form == Form::derived) return is_float_or_double(type) ? function : nullptr;
    return type->getScalarSizeInBits() <= 64 ? function : nullptr;
  }
  const MathFunction* function = find_math_symbol(callee.getName());
  if (!function || !is_float_or_double(type) || callee.arg_size() != function->operands ||
      callee.getName() != function->c_name(type->isFloatTy()))
    return nullptr;
  return function;
}

bool is_abs(const Function& callee) {
  return callee.isDeclaration() && is_integer_abs(callee.getName()) && callee.arg_size() == 1 &&
         callee.getReturnType()->isIntegerTy();
}

/// A function's address may become a call once the kernel is inlined, too late for this pass. So
/// the address becomes that of a wrapper.
void wrap_address(Function& callee) {
  const auto takes_address = [](const Use& use) {
    const auto* call = dyn_cast<CallInst>(use.getUser());
    return !call || !call->isCallee(&use);
  };
  if (none_of(callee.uses(), takes_address)) return;
  Function* wrapper = Function::Create(callee.getFunctionType(), Function::InternalLinkage,
                                       callee.getName() + ".wrapper", callee.getParent());
  callee.replaceUsesWithIf(wrapper, takes_address);
  IRBuilder<> builder(BasicBlock::Create(callee.getContext(), "", wrapper));
  const SmallVector<Value*, 3> operands(make_pointer_range(wrapper->args()));
  Value* result = builder.CreateCall(&callee, operands);
  builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

Value* emit_scalar(IRBuilderBase& builder, const MathFunction& function, Values operands) {
  Type* type = operands[0]->getType();
  if (!is_float_or_double(type)) {
    SmallVector<Value*, 2> floats;
    for (Value* operand : operands)
      floats.push_back(builder.CreateFPExt(operand, builder.getFloatTy()));
    return builder.CreateFPTrunc(emit_scalar(builder, function, floats), type);
  }
  const std::string native = "native_" + std::string(function.name);
  if (type->isFloatTy() && builder.getFastMathFlags().approxFunc() && find_math_function(native))
    return call_math(builder, native, operands);

  Value* result = call_math(builder, function.name, operands);
  if (function.name != "pow") return result;
  // A literal square is a product from the start, so that it can be fused with a sum.
  Value* is_square = builder.CreateFCmpOEQ(operands[1], ConstantFP::get(type, 2));
  return builder.CreateSelect(is_square, builder.CreateFMul(operands[0], operands[0]), result);
}

Value* emit_inexact(IRBuilderBase& builder, const MathFunction& function, Values operands) {
  return for_each_lane(builder, operands,
                       [&](Values lane) { return emit_scalar(builder, function, lane); });
}

/// Calls derived.cpp's version, which has C's signature. Where an intrinsic returns a pair, C
/// stores the second half through a pointer, and sincos stores both.
Value* emit_derived(IRBuilderBase& builder, const MathFunction& function, CallInst& call) {
  SmallVector<Value*, 3> operands(call.args());
  const std::string symbol = derived_prefix + function.c_name(operands[0]->getType()->isFloatTy());
  auto* pair = dyn_cast<StructType>(call.getType());
  if (!pair) return emit_call(builder, symbol, call.getType(), operands);

  Value* slot = emit_variable(builder, pair, "");
  const bool stores_both = function.operands - operands.size() == 2;
  if (stores_both) operands.push_back(slot);
  operands.push_back(builder.CreateStructGEP(pair, slot, 1));
  if (stores_both)
    emit_call(builder, symbol, builder.getVoidTy(), operands);
  else
    builder.CreateStore(emit_call(builder, symbol, pair->getElementType(0), operands), slot);

  Value* result = PoisonValue::get(pair);
  for (const unsigned half : {0U, 1U}) {
    Value* address = builder.CreateStructGEP(pair, slot, half);
    result = builder.CreateInsertValue(
        result, builder.CreateLoad(pair->getElementType(half), address), half);
  }
  return result;
}

Value* emit(IRBuilderBase& builder, const MathFunction& function, CallInst& call) {
  if (function.form == Form::derived) return emit_derived(builder, function, call);
  SmallVector<Value*, 3> operands(call.args());
  if (function.form == Form::exact)
    return builder.CreateIntrinsic(Intrinsic::lookupIntrinsicID(function.implementation),
                                   call.getType(), operands);
  if (call.getIntrinsicID() == Intrinsic::powi) {
    operands[1] = builder.CreateSIToFP(operands[1], call.getType()->getScalarType());
    if (auto* vector = dyn_cast<VectorType>(call.getType()))
      operands[1] = builder.CreateVectorSplat(vector->getElementCount(), operands[1]);
  }
  return emit_inexact(builder, function, operands);
}

void replace(Instruction& old, function_ref<Value*(IRBuilderBase&)> make) {
  IRBuilder<> builder(&old);
  if (isa<FPMathOperator>(old)) builder.setFastMathFlags(old.getFastMathFlags());
  old.replaceAllUsesWith(make(builder));
  old.eraseFromParent();
}

/// Returns whether the module now calls a function of derived.cpp.
bool rewrite_calls(Module& module) {
  bool needs_derived = false;
  for (Function* callee : to_vector(make_pointer_range(module))) {
    const MathFunction* function = identify(*callee);
    if (!function && !is_abs(*callee)) continue;
    wrap_address(*callee);
    for (User* user : to_vector(callee->users())) {
      auto& call = *cast<CallInst>(user);
      replace(call, [&](IRBuilderBase& builder) {
        return function ? emit(builder, *function, call)
                        : builder.CreateBinaryIntrinsic(Intrinsic::abs, call.getArgOperand(0),
                                                        builder.getFalse());
      });
      needs_derived |= function && function->form == Form::derived;
    }
    callee->eraseFromParent();
  }
  return needs_derived;
}

void rewrite_remainders(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (instruction.getOpcode() == Instruction::FRem &&
        instruction.getType()->getScalarSizeInBits() <= 64)
      replace(instruction, [&](IRBuilderBase& builder) {
        return emit_inexact(builder, *find_math_function("fmod"),
                            {instruction.getOperand(0), instruction.getOperand(1)});
      });
}

} // namespace

void canonicalize_math(Module& module) {
  if (any_of(module, [](const Function& callee) { return is_complex_function(callee.getName()); }))
    link_math_library(module, complex_math_bitcode(), "the complex functions");
  if (rewrite_calls(module)) {
    link_math_library(module, derived_math_bitcode(), "the derived math functions");
    rewrite_calls(module);
  }
  for (Function& function : module) rewrite_remainders(function);
}

} // namespace cliffless
