// The pass that runs before all others: it replaces each call of __cliffless_kernel by the address
// of that kernel's image (see cliffless/kernel_image.hpp), and leaves a module for the host alone.
#include "frontend/plugin/image/debug_unit.hpp"
#include "frontend/plugin/image/externals.hpp"
#include "frontend/plugin/image/kernel_image.hpp"
#include "frontend/plugin/image/kernel_title.hpp"
#include "frontend/plugin/ir/aspects.hpp"
#include "frontend/plugin/ir/diagnostics.hpp"
#include "frontend/plugin/ir/kernel_attributes.hpp"
#include "frontend/plugin/ir/kernel_calls.hpp"
#include "frontend/plugin/ir/kernel_variables.hpp"
#include "frontend/plugin/ir/markers.hpp"
#include "frontend/plugin/ir/restrictions.hpp"
#include "support/other_target.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Removes the device pass's IR from the host's module, and reads it into the same context. Null if
/// the file needed no such pass.
std::unique_ptr<Module> take_device_module(Module& host) {
  GlobalVariable* variable = host.getNamedGlobal(device_module_symbol);
  if (!variable) return nullptr;
  // Without the null character that ends a string.
  const StringRef bitcode =
      cast<ConstantDataArray>(variable->getInitializer())->getAsString().drop_back();
  variable->eraseFromParent();
  return cantFail(parseBitcodeFile({bitcode, host.getName()}, host.getContext()));
}

/// `call` is the host's, and `source` the same call in the module that has the kernels' code.
/// Nothing after an error.
std::optional<EmbeddedImage> extract_kernel(CallInst& call, const CallInst& source,
                                            const AttributeMap& all_attributes) {
  const std::optional<KernelCall> arguments = read_kernel_call(source);
  if (!arguments) {
    diagnose(*call.getFunction(), call.getDebugLoc(),
             "the arguments of __cliffless_kernel must be constants");
    return std::nullopt;
  }
  KernelModule kernel = clone_kernel(arguments->entry_points);
  if (!check_restrictions(kernel)) return std::nullopt;

  KernelAttributes attributes = all_attributes.lookup(kernel.user_function);
  attributes.arguments = argument_layout(call);
  if (call.getFunction()->hasFnAttribute(other_target_marker))
    attributes.aspects = std::uint64_t{1} << other_target_aspect;
  Module& module = *kernel.module;
  module.addModuleFlag(Module::Error, "cliffless.state_size", arguments->state_size);
  module.addModuleFlag(Module::Error, "cliffless.state_alignment", arguments->state_alignment);
  module.addModuleFlag(Module::Error, "cliffless.sub_group_size", attributes.sub_group_size);
  return EmbeddedImage{embed_image(std::move(kernel), attributes, *call.getModule(),
                                   kernel_title(*call.getFunction())),
                       arguments->entry_points};
}

/// `code` is the device's module if there is one, and else the host's.
void extract_all(Module& code, Module& host) {
  const AttributeMap attributes = read_kernel_attributes(lower_annotations(code));
  lower_annotations(host);
  check_listed_aspects(code, attributes);

  const SmallVector<CallInst*> calls = find_kernel_calls(host);
  const std::map<std::size_t, CallInst*> sources = kernel_calls_by_number(code);
  // All are cloned before any is replaced, so that each sees the module as Clang wrote it.
  const auto kernels = map_to_vector<0>(calls, [&](CallInst* call) {
    if (&code == &host) return extract_kernel(*call, *call, attributes);
    const std::optional<std::size_t> number = kernel_number(*call);
    if (number && sources.contains(*number))
      return extract_kernel(*call, *sources.at(*number), attributes);
    diagnose(*call->getFunction(), call->getDebugLoc(),
             "the device pass has no code for this kernel");
    return std::optional<EmbeddedImage>();
  });
  SmallVector<EmbeddedImage, 0> extracted = export_externals(code, host);
  for (const std::optional<EmbeddedImage>& kernel : kernels)
    if (kernel) extracted.push_back(*kernel);
  embed_debug_unit(extracted, host);
  for (const auto [call, kernel] : zip(calls, kernels)) {
    call->replaceAllUsesWith(kernel ? kernel->image : Constant::getNullValue(call->getType()));
    call->eraseFromParent();
  }
}

/// Gives the functions of cliffless/intrinsics.hpp their bodies for the host.
bool define_intrinsics(Module& host) {
  bool changed = false;
  for (Function& function : host) {
    if (!function.isDeclaration() || !function.getName().starts_with("__cliffless_")) continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    function.setSubprogram(nullptr);
    function.addFnAttr(Attribute::AlwaysInline);
    IRBuilder<> builder(BasicBlock::Create(host.getContext(), "", &function));
    if (function.getName() == "__cliffless_on_device") {
      builder.CreateRet(builder.getFalse());
    } else {
      builder.CreateIntrinsic(Intrinsic::trap, {});
      builder.CreateUnreachable();
    }
    changed = true;
  }
  return changed;
}

struct ExtractKernels : PassInfoMixin<ExtractKernels> {
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module& host, ModuleAnalysisManager& analyses) {
    const std::unique_ptr<Module> device = take_device_module(host);
    if (device) adopt_device_globals(*device, host);
    extract_all(device ? *device : host, host);
    // Even at -O0 the host keeps no code that only kernels use.
    if (define_intrinsics(host)) GlobalDCEPass().run(host, analyses);
    return PreservedAnalyses::none();
  }
};

} // namespace
} // namespace cliffless::plugin

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "cliffless", "1", [](llvm::PassBuilder& builder) {
            builder.registerPipelineStartEPCallback(
                [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) {
                  passes.addPass(cliffless::plugin::ExtractKernels());
                });
          }};
}
