// Lowers math functions for AMD GPUs, lane by lane: to an approximate instruction where that is
// allowed, and else to a body from ROCm's ocml.
//
// LLVM folds those instructions with the host's arithmetic, which rounds otherwise. So each operand
// is hidden from it, and a variant in which it is a constant computes the same bits as any other.
#include "compiler/math/calls.hpp"
#include "compiler/math/vendor_library.hpp"
#include "compiler/prepare/prepare.hpp"
#include "compiler/targets/amdgpu/lowering.hpp"
#include "support/error.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless::amdgpu {
namespace {

constexpr VendorLibrary ocml = {
    .name = "ocml",
    .vendor = "AMD",
    .prefix = "__ocml_",
    .remedy = "install ROCm's device libraries, or set CLIFFLESS_OCML to the path of ocml.bc"};

Value* instruction(IRBuilderBase& b, StringRef name, Values x) {
  if (name == "divide") return b.CreateFMul(x[0], call_pure(b, "llvm.amdgcn.rcp.f32", x[1]));
  // These two scale their angle into the range of the instruction.
  if (name == "sin" || name == "cos") return call_pure(b, ("llvm." + name + ".f32").str(), x);
  const StringRef mnemonic = name == "log2" ? "log" : name == "rsqrt" ? "rsq" : name;
  return call_pure(b, ("llvm.amdgcn." + mnemonic + ".f32").str(), x);
}

Value* call_ocml(IRBuilderBase& b, StringRef name, Values x) {
  Type* type = x[0]->getType();
  // The float version of 6.4.3 overflows on its way to any result for x < -31.
  if (name == "tgamma" && type->isFloatTy())
    return b.CreateFPTrunc(call_ocml(b, name, b.CreateFPExt(x[0], b.getDoubleTy())), type);
  Value* result =
      call_pure(b, (ocml.prefix + name + (type->isFloatTy() ? "_f32" : "_f64")).str(), x);
  // These two turn -0 into +0.
  return name == "expm1" || name == "log1p" ? b.CreateCopySign(result, x[0]) : result;
}

Value* lower_scalar(IRBuilderBase& b, const MathFunction& function, Values operands) {
  const auto x = map_to_vector(operands, [&](Value* value) { return opaque(b, value); });
  StringRef name = function.name;
  if (name.consume_front("native_")) return approximate(b, name, x, instruction);
  return call_ocml(b, name, x);
}

/// The constants by which ocml asks what its compiler wants, as ROCm's oclc_*.bc define them.
std::optional<unsigned> setting(StringRef name, const TargetDescription& target) {
  const AMDGPU::IsaVersion version = version_of(target);
  if (name == "ISA_version") return 1000 * version.Major + 100 * version.Minor + version.Stepping;
  if (name == "ABI_version") return 500;
  if (name == "wavefrontsize64") return wavefront_size(target) == 64;
  if (name == "correctly_rounded_sqrt32") return 1;
  if (is_contained({"daz_opt", "finite_only_opt", "unsafe_math_opt"}, name)) return 0;
  return std::nullopt;
}

void define_settings(Module& module, const TargetDescription& target) {
  for (GlobalVariable& constant : module.globals()) {
    StringRef name = constant.getName();
    if (!constant.isDeclaration() || !name.consume_front("__oclc_")) continue;
    const std::optional<unsigned> value = setting(name, target);
    if (!value || !constant.getValueType()->isIntegerTy())
      throw cliffless::Error(cliffless::Error::Kind::build, "ocml from " + target.math_library +
                                                                " needs the unknown setting " +
                                                                constant.getName().str());
    constant.setInitializer(ConstantInt::get(constant.getValueType(), *value));
    constant.setLinkage(GlobalValue::PrivateLinkage);
  }
}

} // namespace

void lower_math_to_ocml(Module& module, const TargetDescription& target) {
  rewrite_math_calls(module, [](IRBuilderBase& b, const MathFunction& function, Values x) {
    return for_each_lane(b, x, [&](Values lane) { return lower_scalar(b, function, lane); });
  });
  for (Function* body : link_vendor_library(module, ocml, target.math_library)) {
    // Whether a product and a sum are fused must not depend on the code around them.
    commit_multiply_adds(*body, /*has_fma=*/true);
    for (Instruction& instruction : instructions(*body))
      if (isa<FPMathOperator>(instruction) && instruction.isBinaryOp())
        instruction.setHasAllowContract(false);
  }
  define_settings(module, target);
}

} // namespace cliffless::amdgpu
