// The front-end half of the plug-in. It leaves in the IR what the pass cannot see there by itself.
#include "frontend/plugin/ast/consumers.hpp"
#include "frontend/plugin/ast/device_compiler.hpp"
#include "frontend/plugin/ir/markers.hpp"

#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/MultiplexConsumer.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

constexpr unsigned most_recursion_depth = 1 << 20;

class SyclAction : public PluginASTAction {
public:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
    CodeGenOptions& options = compiler.getCodeGenOpts();
    // Gives the IR source lines, of which nothing reaches the object file.
    if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
      options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    const LangOptions::FPModeKind contraction = compiler.getLangOpts().getDefaultFPContractMode();
    if (contraction == LangOptions::FPM_Off)
      options.DefaultFunctionAttrs.emplace_back(no_contract_marker);
    if (contraction == LangOptions::FPM_On && is_contraction_chosen_)
      options.DefaultFunctionAttrs.emplace_back(limited_contract_marker);
    if (recursion_depth_ != 0)
      options.DefaultFunctionAttrs.push_back(
          (recursion_depth_marker + "=" + Twine(recursion_depth_)).str());

    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(accept_kernel_attributes(compiler.getPreprocessor()));
    consumers.push_back(make_contraction_annotator(compiler.getPreprocessor()));
    if (!is_device_pass_) consumers.push_back(make_device_pass(compiler));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  bool ParseArgs(const CompilerInstance& compiler,
                 const std::vector<std::string>& arguments) override {
    is_device_pass_ = llvm::is_contained(arguments, device_pass_argument);
    is_contraction_chosen_ = llvm::is_contained(arguments, "contract-on");
    for (StringRef argument : arguments) {
      if (!argument.consume_front("recursion-depth=")) continue;
      if (argument.getAsInteger(10, recursion_depth_) || recursion_depth_ < 2 ||
          recursion_depth_ > most_recursion_depth) {
        DiagnosticsEngine& diagnostics = compiler.getDiagnostics();
        diagnostics.Report(diagnostics.getCustomDiagID(
            DiagnosticsEngine::Error,
            "-fkernel-recursion-depth takes a number from 2 to %0, not '%1'"))
            << most_recursion_depth << argument;
        return false;
      }
    }
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }

private:
  bool is_device_pass_ = false;
  bool is_contraction_chosen_ = false; ///< Clang itself cannot tell "on" from its default.
  unsigned recursion_depth_ = 0;       ///< Zero if none is given.
};

const FrontendPluginRegistry::Add<SyclAction> front_end("cliffless", "SYCL front end");

} // namespace
} // namespace cliffless::plugin
