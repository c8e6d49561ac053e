// What the driver runs in place of Clang's own -E and -M, which see only the host's branches. The
// text of a file that tests __SYCL_DEVICE_ONLY__ holds each pass:
//
//   #ifndef __SYCL_DEVICE_ONLY__
//   ...the host's text...
//   #else
//   ...the device's text...
//   #endif
//
// Clang obeys these directives when it compiles that, as it does with -save-temps, and a compiler
// cache that hashes it notices a change to either branch.
#include "frontend/plugin/ast/device_compiler.hpp"
#include "frontend/plugin/ast/identifier_uses.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/Utils.h>
#include <clang/Rewrite/Frontend/Rewriters.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

std::string preprocess(CompilerInstance& compiler) {
  PreprocessorOutputOptions& options = compiler.getPreprocessorOutputOpts();
  options.ShowCPP = true;
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (options.RewriteIncludes)
    RewriteIncludesInInput(compiler.getPreprocessor(), &stream, options);
  else
    DoPrintPreprocessedInput(compiler.getPreprocessor(), &stream, options);
  return text;
}

class PreprocessForDevice final : public PreprocessorFrontendAction {
public:
  std::string text;
  std::vector<TargetMacros> other_targets; ///< Those that the file tests.

private:
  void ExecuteAction() override {
    text = preprocess(getCompilerInstance());
    other_targets = other_targets_tested(getCompilerInstance().getPreprocessor());
  }
};

std::string with_device_text(const std::string& host, const DeviceCompiler& compiler) {
  PreprocessForDevice device;
  compiler.run(device, generic_target_macros, Diagnostics::shown);
  // Clang takes the file's name from a line marker at its very start.
  std::string text = host.starts_with("# ") ? host.substr(0, host.find('\n') + 1) : "";
  text += "#ifndef " + device_macro.str() + "\n" + host;
  for (const TargetMacros target : device.other_targets) {
    PreprocessForDevice other;
    const bool is_valid = compiler.run(other, target, Diagnostics::hidden);
    text += "#elif defined(" + std::string(target.front()) + ")\n" +
            (is_valid ? other.text : "#error\n");
  }
  return text + "#else\n" + device.text + "#endif\n";
}

/// Clang's plug-ins are made for syntax trees, but can do without one.
class PreprocessorPlugin : public PluginASTAction {
public:
  bool usesPreprocessorOnly() const override { return true; }
  bool ParseArgs(const CompilerInstance&, const std::vector<std::string>&) override { return true; }
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance&, StringRef) override {
    return nullptr;
  }
};

class PrintText final : public PreprocessorPlugin {
  void ExecuteAction() override {
    CompilerInstance& host = getCompilerInstance();
    const std::unique_ptr<raw_ostream> output = host.createDefaultOutputFile();
    if (!output) return;
    const DeviceCompiler compiler(host);
    const std::string text = preprocess(host);
    const bool has_device_text = !host.getDiagnostics().hasErrorOccurred() &&
                                 tests_device_macros(host.getPreprocessor()) &&
                                 (was_lexed(host.getPreprocessor(), "__cliffless_kernel") ||
                                  compiler.finds_external_function());
    *output << (has_device_text ? with_device_text(text, compiler) : text);
  }
};

class ListDependencies final : public PreprocessorPlugin {
  void ExecuteAction() override {
    CompilerInstance& host = getCompilerInstance();
    preprocess(host);
    if (!tests_device_macros(host.getPreprocessor())) return;
    PreprocessForDevice device;
    DeviceCompiler(host).run(device, generic_target_macros, Diagnostics::hidden);
  }
};

const FrontendPluginRegistry::Add<PrintText> text("cliffless-text", "-E for both passes");
const FrontendPluginRegistry::Add<ListDependencies> dependencies("cliffless-dependencies",
                                                                 "-M for both passes");

} // namespace
} // namespace cliffless::plugin
