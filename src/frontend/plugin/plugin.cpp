// The pass that runs before all others: it replaces each call of __cliffless_kernel by the address
// of that kernel's image (see cliffless/kernel_image.hpp), and leaves a module for the host alone.
#include "frontend/plugin/aspects.hpp"
#include "frontend/plugin/check.hpp"
#include "frontend/plugin/copy.hpp"
#include "frontend/plugin/device_module.hpp"
#include "frontend/plugin/externals.hpp"
#include "frontend/plugin/image.hpp"
#include "frontend/plugin/kernel_attributes.hpp"
#include "frontend/plugin/request.hpp"
#include "frontend/plugin/source.hpp"
#include "frontend/plugin/title.hpp"
#include "support/other_target.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

namespace cliffless::extract {
namespace {

using namespace llvm;

/// `call` is the host's, and `source` the same request in the module that has the kernels' code.
/// Nothing after an error.
std::optional<Extracted> extract_kernel(CallInst& call, const CallInst& source,
                                        const AttributeMap& all_attributes) {
  const std::optional<Request> request = read_request(source);
  if (!request) {
    report_error(*call.getFunction(), call.getDebugLoc(),
                 "the arguments of __cliffless_kernel must be constants");
    return std::nullopt;
  }
  Kernel kernel = copy_kernel(request->entry_points);
  if (!check_kernel(kernel)) return std::nullopt;

  KernelAttributes attributes = all_attributes.lookup(kernel.user_function);
  if (call.getFunction()->hasFnAttribute(other_target_attribute))
    attributes.aspects = std::uint64_t{1} << other_target_aspect;
  Module& module = *kernel.module;
  module.addModuleFlag(Module::Error, "cliffless.state_size", request->state_size);
  module.addModuleFlag(Module::Error, "cliffless.state_alignment", request->state_alignment);
  module.addModuleFlag(Module::Error, "cliffless.sub_group_size", attributes.sub_group_size);
  return Extracted{embed_image(std::move(kernel), attributes, *call.getModule(),
                               kernel_title(*call.getFunction())),
                   request->entry_points};
}

/// `code` is the device's module if there is one, and else the host's.
void extract_all(Module& code, Module& host) {
  const AttributeMap attributes = read_kernel_attributes(take_annotations(code));
  take_annotations(host);
  check_listed_aspects(code, attributes);

  const SmallVector<CallInst*> calls = find_requests(host);
  const std::map<std::size_t, CallInst*> sources = numbered_requests(code);
  // All are copied before any is replaced, so that each sees the module as Clang wrote it.
  const auto kernels = map_to_vector<0>(calls, [&](CallInst* call) {
    if (&code == &host) return extract_kernel(*call, *call, attributes);
    const std::optional<std::size_t> number = kernel_number(*call);
    if (number && sources.contains(*number))
      return extract_kernel(*call, *sources.at(*number), attributes);
    report_error(*call->getFunction(), call->getDebugLoc(),
                 "the device pass has no code for this kernel");
    return std::optional<Extracted>();
  });
  SmallVector<Extracted, 0> extracted = export_externals(code, host);
  for (const std::optional<Extracted>& kernel : kernels)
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
    extract_all(device ? *device : host, host);
    // Even at -O0 the host keeps no code that only kernels use.
    if (define_intrinsics(host)) GlobalDCEPass().run(host, analyses);
    return PreservedAnalyses::none();
  }
};

} // namespace
} // namespace cliffless::extract

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "cliffless", "1", [](llvm::PassBuilder& builder) {
            builder.registerPipelineStartEPCallback(
                [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) {
                  passes.addPass(cliffless::extract::ExtractKernels());
                });
          }};
}
