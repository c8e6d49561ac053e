// Lowers math functions for NVIDIA GPUs, lane by lane: to an approximate instruction where that is
// allowed, and else to a body from libdevice.
#include "compiler/math/calls.hpp"
#include "compiler/targets/nvptx/lowering.hpp"
#include "os/lock_order.hpp"
#include "support/error.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>
#include <numbers>

namespace cliffless::nvptx {

using namespace llvm;

namespace {

constexpr StringLiteral libdevice_prefix = "__nv_";

/// `name` is that of a native_* function without its prefix.
Value* approximate(IRBuilderBase& builder, StringRef name, Values x) {
  using namespace std::numbers;
  const auto of = [&](StringRef other, Values y) { return approximate(builder, other, y); };
  const auto times = [&](Value* value, double factor) {
    return builder.CreateFMul(value, ConstantFP::get(value->getType(), factor));
  };
  if (name == "exp") return of("exp2", times(x[0], log2e));
  if (name == "exp10") return of("exp2", times(x[0], ln10 / ln2));
  if (name == "log") return times(of("log2", x), ln2);
  if (name == "log10") return times(of("log2", x), ln2 / ln10);
  if (name == "powr") return of("exp2", builder.CreateFMul(x[1], of("log2", x[0])));
  if (name == "tan") return of("divide", {of("sin", x), of("cos", x)});
  if (name == "exp2") return call_pure(builder, "llvm.nvvm.ex2.approx.ftz.f32", x);
  const StringRef instruction = name == "log2" ? "lg2" : name == "divide" ? "div" : name;
  return call_pure(builder, ("llvm.nvvm." + instruction + ".approx.ftz.f").str(), x);
}

Value* lower_scalar(IRBuilderBase& builder, const MathFunction& function, Values x) {
  const bool single = x[0]->getType()->isFloatTy();
  StringRef name = function.name;
  if (name.consume_front("native_")) return approximate(builder, name, x);
  // Despite their names, these are within 2 ULP.
  if (name == "rsqrt")
    return call_pure(builder, single ? "llvm.nvvm.rsqrt.approx.f" : "llvm.nvvm.rsqrt.approx.d", x);
  return call_pure(builder, libdevice_prefix.str() + function.c_name(single), x);
}

/// The file's content, which stays for the life of the process.
std::string_view read_once(const std::string& path) {
  static os::LeafMutex mutex;
  // Never destroyed, as a kernel may be compiled while the process exits.
  static auto& files = *new std::map<std::string, std::unique_ptr<MemoryBuffer>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<MemoryBuffer>& content = files[path];
  if (!content) {
    auto file = MemoryBuffer::getFile(path);
    if (!file)
      throw Error(Error::Kind::build,
                  "cannot read libdevice from " + path + ": " + file.getError().message());
    content = std::move(*file);
  }
  return content->getBuffer();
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

const Function* undefined_libdevice_function(const Module& module) {
  for (const Function& function : module)
    if (function.isDeclaration() && function.getName().starts_with(libdevice_prefix))
      return &function;
  return nullptr;
}

} // namespace

void lower_math_to_libdevice(Module& module, const TargetDescription& target) {
  rewrite_math_calls(module, [](IRBuilderBase& builder, const MathFunction& function, Values x) {
    return for_each_lane(builder, x,
                         [&](Values lane) { return lower_scalar(builder, function, lane); });
  });

  const Function* needed = undefined_libdevice_function(module);
  if (!needed) return;
  if (target.math_library.empty())
    throw Error(Error::Kind::build,
                "the kernel calls " + needed->getName().substr(libdevice_prefix.size()).str() +
                    ", which needs NVIDIA's libdevice, and none was found: install the CUDA "
                    "toolkit, or set CLIFFLESS_LIBDEVICE to the path of libdevice.10.bc");

  const std::string name = "libdevice from " + target.math_library;
  const auto bodies = link_math_library(module, read_once(target.math_library), name);
  if (const Function* missing = undefined_libdevice_function(module))
    throw Error(Error::Kind::build, name + " lacks " + missing->getName().str());
  answer_questions(module, target);
  // The other side of an answer may hold instructions that this GPU lacks.
  for (Function* body : bodies) removeUnreachableBlocks(*body);
}

} // namespace cliffless::nvptx
