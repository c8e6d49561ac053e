// Replaces calls of the hot math functions by the straight-line code of
// builtins/library/inline.cpp, which is then widened with the rest of the kernel. That spares the
// vector registers, all of which a call would clobber, and lets constants be hoisted out of loops.
//
// The code needs fused multiply-adds. A GPU's library is inlined anyway.
#include "compiler/builtins/bitcode.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/math/math.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace cliffless {

using namespace llvm;

namespace {

constexpr StringRef inline_mark = "cliffless.inline_math";

/// LLVM gives up on a product of which a factor may be -0, as any square root may.
bool is_never_below_zero(const Value* value, const DataLayout& layout, unsigned depth = 0) {
  if (cannotBeOrderedLessThanZero(value, SimplifyQuery(layout))) return true;
  const auto* product = dyn_cast<BinaryOperator>(value);
  return product && product->getOpcode() == Instruction::FMul &&
         depth < MaxAnalysisRecursionDepth &&
         all_of(
             product->operands(),
             [&](const Value* factor) { return is_never_below_zero(factor, layout, depth + 1); });
}

/// Folds each `argument < 0` that cannot be true.
void drop_sign_tests(Value* argument, const DataLayout& layout) {
  if (isa<Constant>(argument) || !is_never_below_zero(argument, layout)) return;
  for (User* user : argument->users()) {
    auto* test = dyn_cast<FCmpInst>(user);
    const auto* bound = test ? dyn_cast<ConstantFP>(test->getOperand(1)) : nullptr;
    if (bound && bound->isZero() && test->getPredicate() == CmpInst::FCMP_OLT)
      test->replaceAllUsesWith(ConstantInt::getFalse(test->getType()));
  }
}

/// For any base, and an exponent that is not zero.
Value* power_by_logarithm(IRBuilderBase& builder, Value* base, Value* exponent) {
  const auto is_whole = [&](Value* number) {
    return builder.CreateFCmpOEQ(builder.CreateUnaryIntrinsic(Intrinsic::trunc, number), number);
  };
  Value* size = builder.CreateSelect(is_whole(exponent),
                                     builder.CreateUnaryIntrinsic(Intrinsic::fabs, base), base);
  Value* power = call_math(builder, "native_powr", {size, exponent});
  Value* half = builder.CreateFMul(exponent, ConstantFP::get(exponent->getType(), 0.5));
  return builder.CreateSelect(builder.CreateXor(is_whole(exponent), is_whole(half)),
                              builder.CreateCopySign(power, base), power);
}

/// With fast math, a power needs no more than a logarithm. But programs count on exact results from
/// whole exponents. The small ones are products by now, and with the others a float holds only the
/// powers of two, for which base 2 is exact. A double must be known to have a fractional exponent.
void expand_fast_powers(Module& module) {
  rewrite_math_calls(
      module, [](IRBuilderBase& builder, const MathFunction& function, Values x) -> Value* {
        if (function.name != "pow" || !builder.GetInsertPoint()->hasApproxFunc()) return nullptr;
        const auto* exponent = dyn_cast<ConstantFP>(x[1]);
        if (exponent && exponent->getValue().isFinite() && !exponent->getValue().isInteger())
          return call_math(builder, "exp",
                           builder.CreateFMul(x[1], call_math(builder, "log", x[0])));
        return x[0]->getType()->isFloatTy() ? power_by_logarithm(builder, x[0], x[1]) : nullptr;
      });
}

} // namespace

void expand_native_math(Module& module) {
  rewrite_math_calls(module,
                     [](IRBuilderBase& builder, const MathFunction& function, Values x) -> Value* {
                       StringRef name = function.name;
                       if (!name.consume_front("native_")) return nullptr;
                       if (name == "divide") return builder.CreateFDiv(x[0], x[1]);
                       if (name == "sqrt")
                         return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0]);
                       if (name != "powr") return call_math(builder, name, x);
                       Value* logarithm = call_math(builder, "log2", x[0]);
                       return call_math(builder, "exp2", builder.CreateFMul(x[1], logarithm));
                     });
}

bool is_inline_math(const Instruction& instruction) { return instruction.hasMetadata(inline_mark); }

void inline_math(Module& module, const Target& target) {
  if (!target.prefers_inline_math) return;
  expand_fast_powers(module);
  expand_native_math(module);

  std::vector<CallInst*> calls;
  rewrite_math_calls(
      module, [&](IRBuilderBase& builder, const MathFunction& function, Values x) -> Value* {
        const Type* type = x[0]->getType();
        const std::string name = function.c_name(type->isFloatTy());
        if (type->isVectorTy() || !is_contained(inline_functions, name)) return nullptr;
        return calls.emplace_back(cast<CallInst>(call_pure(builder, inline_prefix + name, x)));
      });
  if (calls.empty()) return;

  const auto bodies = link_math_library(module, inline_math_bitcode(), "the inline math functions");
  for (Function* body : bodies)
    for (Instruction& instruction : instructions(*body))
      instruction.setMetadata(inline_mark, MDNode::get(module.getContext(), {}));
  for (CallInst* call : calls) {
    Value* argument = call->getArgOperand(0);
    InlineFunctionInfo info;
    [[maybe_unused]] const InlineResult result = InlineFunction(*call, info);
    assert(result.isSuccess() && "inline.cpp defines all of inline_functions");
    drop_sign_tests(argument, module.getDataLayout());
  }
  for (Function* body : bodies) body->eraseFromParent();
  canonicalize_math(module);
}

void lower_math(Kernel& kernel) {
  // Calls that were kept out of the vectors still get the same routines, and so the same bits.
  if (kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  kernel.target.lower_math(kernel.module);
  inline_everything(kernel.module);
}

} // namespace cliffless
