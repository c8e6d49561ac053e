// Lowers math functions for x86 CPUs, to calls of SLEEF on whole registers.
//
//   call @cliffless.math.tan.v16f32(x)  ->  two calls of @Sleef_finz_tanf8_u35avx2
//
// SLEEF's plain functions choose an algorithm for the whole vector, so that a lane's result depends
// on its neighbours. The finz_ (with FMA) and cinz_ (without) forms give the same bits at any
// width.
#include "compiler/builtins/bitcode.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/targets/features.hpp"
#include "compiler/targets/x86/lowering.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <numeric>

namespace cliffless::x86 {

using namespace llvm;

namespace {

/// Where SLEEF overflows too early or gives up, and the C library takes over.
struct Domain {
  std::string_view name;
  /// Of the magnitude of the argument, or of the quotient if there are two.
  double float_limit, double_limit;
};

constexpr Domain domains[] = {
    {"acosh", 1e19, 1e154},   {"asinh", 1e19, 1e154}, {"cosh", 88, 709},
    {"fmod", 1e7, 1e15},      {"log1p", 1e37, 1e306}, {"sinh", 88, 709},
    {"remainder", 1e7, 1e15}, {"tgamma", 30, 165},    {"lgamma", 1e36, 1e305},
};

unsigned lanes_of(const Value* value) {
  const auto* vector = dyn_cast<FixedVectorType>(value->getType());
  return vector ? vector->getNumElements() : 1;
}

class Lowering {
public:
  Lowering(IRBuilderBase& builder, const TargetDescription& target)
      : builder_(builder), fused_(target.has_fma && has_feature(target, "+avx2")) {
    if (fused_)
      register_bits_ = target.vector_bytes >= 64 && has_feature(target, "+avx512vl") ? 512 : 256;
    estimate_is_close_ = register_bits_ == 512 || target.cpu == "znver3";
  }

  Value* lower(const MathFunction& function, Values operands) {
    // A lane that is masked off may be poison, and must not decide a branch.
    SmallVector<Value*, 2> x;
    for (Value* operand : operands) x.push_back(builder_.CreateFreeze(operand));

    StringRef name = function.name;
    if (name == "rsqrt") return rsqrt(x[0]);
    if (name.consume_front("finish_"))
      return patch(x[1], exceeds(x[0], constant(x[0], inline_angle_limit)),
                   [&] { return call_sleef(*find_math_function(name), x[0]); });

    Value* result = call_sleef(function, x);
    const Domain* domain =
        find_if(domains, [&](const Domain& d) { return name == StringRef(d.name); });
    if (domain == std::end(domains)) return result;
    Value* limit = constant(x[0], is_single(x[0]) ? domain->float_limit : domain->double_limit);
    if (x.size() == 2) limit = builder_.CreateFMul(limit, magnitude(x[1]));
    return patch(result, exceeds(x[0], limit), [&] { return call_libm(function, x); });
  }

private:
  static bool is_single(const Value* x) { return x->getType()->getScalarType()->isFloatTy(); }
  static Value* constant(const Value* like, double value) {
    return ConstantFP::get(like->getType(), value);
  }
  Value* magnitude(Value* x) { return builder_.CreateUnaryIntrinsic(Intrinsic::fabs, x); }
  Value* exceeds(Value* x, Value* limit) { return builder_.CreateFCmpOGT(magnitude(x), limit); }
  Value* fma(Value* a, Value* b, Value* c) { return builder_.CreateFMA(a, b, c); }

  /// Lanes [first, first + count) of a scalar or a vector, whose last lane repeats for ever.
  Value* slice(Value* value, unsigned first, unsigned count) {
    if (!value->getType()->isVectorTy()) return builder_.CreateVectorSplat(count, value);
    if (first == 0 && count == lanes_of(value)) return value;
    SmallVector<int, 64> mask;
    for (unsigned i = 0; i < count; ++i) mask.push_back(std::min(first + i, lanes_of(value) - 1));
    return builder_.CreateShuffleVector(value, mask);
  }

  /// Splits or pads the operands into registers, and joins what `apply` makes of those.
  Value* by_registers(Values operands, function_ref<Value*(Values, unsigned bits)> apply) {
    const unsigned lanes = lanes_of(operands[0]);
    const unsigned lane_bits = operands[0]->getType()->getScalarSizeInBits();
    const unsigned bits = std::clamp(std::bit_ceil(lanes) * lane_bits, 128U, register_bits_);
    const unsigned step = bits / lane_bits;
    // Without this, a 512-bit operand would be passed in two halves.
    AttributeFuncs::updateMinLegalVectorWidthAttr(*builder_.GetInsertBlock()->getParent(), bits);

    Value* result = nullptr;
    for (unsigned first = 0; first < lanes; first += step) {
      SmallVector<Value*, 2> pieces;
      for (Value* operand : operands) pieces.push_back(slice(operand, first, step));
      Value* piece = apply(pieces, bits);
      if (!operands[0]->getType()->isVectorTy()) return builder_.CreateExtractElement(piece, 0UL);
      piece = slice(piece, 0, lanes);
      SmallVector<int, 64> mask(lanes);
      std::iota(mask.begin(), mask.begin() + first, 0);
      std::iota(mask.begin() + first, mask.end(), lanes);
      result = result ? builder_.CreateShuffleVector(result, piece, mask) : piece;
    }
    return result;
  }

  Value* call_sleef(const MathFunction& function, Values operands) {
    return by_registers(operands, [&](Values pieces, unsigned bits) {
      const char* isa = !fused_       ? "sse2"
                        : bits == 128 ? "avx2128"
                        : bits == 256 ? "avx2"
                                      : "avx512f";
      const StringRef family = fused_ ? "Sleef_finz_" : "Sleef_cinz_";
      const std::string symbol = (family + function.name + (is_single(pieces[0]) ? "f" : "d") +
                                  Twine(lanes_of(pieces[0])) + "_" + function.implementation + isa)
                                     .str();
      Value* call = call_pure(builder_, symbol, pieces);
      cast<CallInst>(call)->getCalledFunction()->removeFnAttr(Attribute::Speculatable);
      return call;
    });
  }

  Value* call_libm(const MathFunction& function, Values operands) {
    Value* result = for_each_lane(builder_, operands, [&](Values lane) {
      auto* call = cast<CallInst>(call_pure(builder_, function.c_name(is_single(lane[0])), lane));
      call->getCalledFunction()->removeFnAttr(Attribute::Speculatable);
      call->addFnAttr(Attribute::NoBuiltin);
      return call;
    });
    if (function.name != "remainder") return result;
    // glibc can give a zero remainder the wrong sign.
    return builder_.CreateSelect(builder_.CreateFCmpOEQ(result, constant(result, 0)),
                                 builder_.CreateCopySign(result, operands[0]), result);
  }

  /// `wrong ? right() : value` in each lane, where `right` runs only if some lane needs it.
  Value* patch(Value* value, Value* wrong, function_ref<Value*()> right) {
    const DebugLoc location = builder_.getCurrentDebugLocation();
    Value* any = wrong->getType()->isVectorTy() ? builder_.CreateOrReduce(wrong) : wrong;
    BasicBlock* head = builder_.GetInsertBlock();
    BasicBlock* tail = head->splitBasicBlock(builder_.GetInsertPoint(), "math.done");
    BasicBlock* rare = BasicBlock::Create(head->getContext(), "math.rare", head->getParent(), tail);
    head->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(head);
    builder_.CreateCondBr(any, rare, tail,
                          MDBuilder(head->getContext()).createUnlikelyBranchWeights());

    builder_.SetInsertPoint(rare);
    Value* patched = builder_.CreateSelect(wrong, right(), value);
    builder_.CreateBr(tail);

    builder_.SetInsertPoint(tail, tail->begin());
    builder_.SetCurrentDebugLocation(location);
    PHINode* result = builder_.CreatePHI(value->getType(), 2);
    result->addIncoming(value, head);
    result->addIncoming(patched, rare);
    return result;
  }

  /// At least 11 bits of 1 / sqrt(x), from the same table at every width.
  Value* estimate_rsqrt(Value* x, unsigned bits) {
    if (register_bits_ < 512)
      return call_pure(builder_,
                       bits == 128 ? "llvm.x86.sse.rsqrt.ps" : "llvm.x86.avx.rsqrt.ps.256", x);
    Value* all = Constant::getAllOnesValue(builder_.getIntNTy(std::max(lanes_of(x), 8U)));
    const std::string name = "llvm.x86.avx512.rsqrt14.ps." + std::to_string(bits);
    return builder_.CreateIntrinsic(Intrinsic::lookupIntrinsicID(name), {}, {x, x, all});
  }

  /// Of a normal float, by its exponent, since the multipliers are the busiest units here.
  Value* halved(Value* y) {
    Type* bits = y->getType()->getWithNewType(builder_.getInt32Ty());
    return builder_.CreateBitCast(
        builder_.CreateSub(builder_.CreateBitCast(y, bits), ConstantInt::get(bits, 1 << 23)),
        y->getType());
  }

  /// With an estimate y and e = 1 - x y^2, the result is y (1 - e)^(-1/2), or y (1 + e/2 + 3e^2/8).
  Value* rsqrt(Value* x) {
    const auto divide = [&] {
      return builder_.CreateFDiv(constant(x, 1), builder_.CreateUnaryIntrinsic(Intrinsic::sqrt, x));
    };
    if (!fused_ || !is_single(x)) return divide();
    Value* y = by_registers(
        x, [&](Values piece, unsigned bits) { return estimate_rsqrt(piece[0], bits); });
    Value* e = fma(builder_.CreateFNeg(builder_.CreateFMul(x, y)), y, constant(x, 1));
    // Zeros, infinities and the denormals that the estimate takes for zero give no finite error.
    Value* is_special = builder_.CreateFCmpUGE(magnitude(e), constant(x, 1));
    if (estimate_is_close_) return patch(fma(halved(y), e, y), is_special, divide);
    Value* step = builder_.CreateFMul(e, fma(e, constant(x, 0.375), constant(x, 0.5)));
    return patch(fma(y, step, y), is_special, divide);
  }

  IRBuilderBase& builder_;
  bool fused_;
  /// The first term of the correction keeps rsqrt within 2 ULP.
  bool estimate_is_close_ = false;
  unsigned register_bits_ = 128;
};

} // namespace

void lower_math_to_sleef(Module& module, const TargetDescription& target) {
  expand_native_math(module);
  rewrite_math_calls(module, [&](IRBuilderBase& builder, const MathFunction& function, Values x) {
    return Lowering(builder, target).lower(function, x);
  });
}

} // namespace cliffless::x86
