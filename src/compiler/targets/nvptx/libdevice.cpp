// Lowers math functions for NVIDIA GPUs, lane by lane: to an approximate instruction where that is
// allowed, and else to a body from libdevice.
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/math/vendor_library.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace cliffless::nvptx {

using namespace llvm;

namespace {

constexpr VendorLibrary libdevice = {
    .name = "libdevice",
    .vendor = "NVIDIA",
    .prefix = "__nv_",
    .remedy =
        "install the CUDA toolkit, or set CLIFFLESS_LIBDEVICE to the path of libdevice.10.bc"};

Value* instruction(IRBuilderBase& builder, StringRef name, Values x) {
  if (name == "exp2") return call_pure(builder, "llvm.nvvm.ex2.approx.ftz.f32", x);
  const StringRef mnemonic = name == "log2" ? "lg2" : name == "divide" ? "div" : name;
  return call_pure(builder, ("llvm.nvvm." + mnemonic + ".approx.ftz.f").str(), x);
}

Value* lower_scalar(IRBuilderBase& builder, const MathFunction& function, Values x) {
  const bool single = x[0]->getType()->isFloatTy();
  StringRef name = function.name;
  if (name.consume_front("native_")) return approximate(builder, name, x, instruction);
  // Despite their names, these are within 2 ULP.
  if (name == "rsqrt")
    return call_pure(builder, single ? "llvm.nvvm.rsqrt.approx.f" : "llvm.nvvm.rsqrt.approx.d", x);
  return call_pure(builder, libdevice.prefix.str() + function.c_name(single), x);
}

/// What libdevice asks of its compiler. All else is 0, flushing denormals to zero included.
unsigned setting(StringRef question, const TargetDescription& target) {
  if (question == "__CUDA_PREC_SQRT" || question == "__CUDA_PREC_DIV") return 1;
  return question == "__CUDA_ARCH" ? 10 * architecture_of(target) : 0;
}

void answer_questions(Module& module, const TargetDescription& target) {
  Function* reflect = module.getFunction("__nvvm_reflect");
  if (!reflect) return;
  while (!reflect->use_empty()) {
    auto* call = cast<CallInst>(reflect->user_back());
    const auto* text = cast<GlobalVariable>(call->getArgOperand(0)->stripPointerCasts());
    const StringRef question = cast<ConstantDataArray>(text->getInitializer())->getAsCString();
    const WeakVH handle(call);
    replaceAndRecursivelySimplify(call,
                                  ConstantInt::get(call->getType(), setting(question, target)));
    if (handle) call->eraseFromParent();
  }
  reflect->eraseFromParent();
}

std::uint64_t inlined_size(const Function& function) {
  std::uint64_t size = function.getInstructionCount();
  for (const Instruction& instruction : instructions(function))
    if (const auto* call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledFunction() && !call->hasFnAttr(out_of_line))
      size += inlined_size(*call->getCalledFunction());
  return size;
}

/// The assembler's time grows faster than a kernel's length, to minutes for some hundred sines.
void keep_frequent_calls(ArrayRef<Function*> bodies) {
  constexpr std::uint64_t most_instructions = 20'000, least_size = 50;
  const auto growth = [](const Function* body) { return inlined_size(*body) * body->getNumUses(); };
  SmallVector<Function*> by_growth(bodies);
  std::ranges::sort(by_growth, {},
                    [&](const Function* body) { return std::pair(growth(body), body->getName()); });
  std::uint64_t total = 0;
  for (Function* body : by_growth) {
    total += growth(body);
    if (total > most_instructions && body->hasNUsesOrMore(2) && inlined_size(*body) >= least_size)
      body->addFnAttr(out_of_line);
  }
}

} // namespace

void lower_math_to_libdevice(Module& module, const TargetDescription& target) {
  rewrite_math_calls(module, [](IRBuilderBase& builder, const MathFunction& function, Values x) {
    return for_each_lane(builder, x,
                         [&](Values lane) { return lower_scalar(builder, function, lane); });
  });

  const auto bodies = link_vendor_library(module, libdevice, target.math_library);
  answer_questions(module, target);
  // The other side of an answer may hold instructions that this GPU lacks.
  for (Function* body : bodies) removeUnreachableBlocks(*body);
  // Each copy of a rare path with an array, such as the one for huge angles, would keep its own
  // stack and registers.
  for (Function& function : module)
    if (function.getName().starts_with("__internal_") &&
        function.hasFnAttribute(Attribute::NoInline) &&
        any_of(function.front(), IsaPred<AllocaInst>))
      function.addFnAttr(out_of_line);
  keep_frequent_calls(bodies);
}

} // namespace cliffless::nvptx
