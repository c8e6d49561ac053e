#include "frontend/plugin/ast/device_compiler.hpp"

#include "frontend/plugin/ast/library_macros.hpp"
#include "frontend/plugin/ir/markers.hpp"

#include <clang/Frontend/ChainedDiagnosticConsumer.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Serialization/ASTReader.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

/// Without the column, which differs between the passes in preprocessed text.
std::string key_of(const Diagnostic& diagnostic) {
  std::string key = std::to_string(diagnostic.getID());
  if (!diagnostic.hasSourceManager()) return key;
  const PresumedLoc place = diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
  return place.isValid() ? (key + ":" + Twine(place.getLine()) + ":" + place.getFilename()).str()
                         : key;
}

class DiagnosticRecorder final : public DiagnosticConsumer {
public:
  explicit DiagnosticRecorder(std::shared_ptr<std::set<std::string>> printed)
      : printed_(std::move(printed)) {}

  void HandleDiagnostic(DiagnosticsEngine::Level, const Diagnostic& diagnostic) override {
    printed_->insert(key_of(diagnostic));
  }

private:
  std::shared_ptr<std::set<std::string>> printed_;
};

/// Leaves out what the host's pass has printed, with its notes.
class UniqueDiagnosticPrinter final : public TextDiagnosticPrinter {
public:
  UniqueDiagnosticPrinter(DiagnosticOptions& options, const std::set<std::string>& printed)
      : TextDiagnosticPrinter(llvm::errs(), options), printed_(printed) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) override {
    if (level != DiagnosticsEngine::Note) is_new_ = !printed_.contains(key_of(diagnostic));
    if (is_new_) TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }

private:
  const std::set<std::string>& printed_;
  bool is_new_ = true;
};

class DependencyForwarder final : public DependencyCollector {
public:
  explicit DependencyForwarder(CompilerInstance& host) : host_(host) {}

  void maybeAddDependency(StringRef file, bool from_module, bool is_system, bool is_module_file,
                          bool is_missing) override {
    for (const std::shared_ptr<DependencyCollector>& collector : host_.getDependencyCollectors())
      collector->maybeAddDependency(file, from_module, is_system, is_module_file, is_missing);
  }

private:
  CompilerInstance& host_;
};

class FindExternal final : public PreprocessorFrontendAction {
public:
  bool found = false;

private:
  void ExecuteAction() override {
    Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    const std::string annotation = '"' + external_marker.str() + '"';
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    for (Token token; preprocessor.Lex(token), token.isNot(tok::eof);)
      found |= token.is(tok::string_literal) && preprocessor.getSpelling(token) == annotation;
  }
};

/// A precompiled header holds the host's branches, so its source takes its place.
void replace_precompiled_header(CompilerInstance& host, PreprocessorOptions& options) {
  if (!host.getASTReader() || !precompiled_header_tests_device_macros(host.getPreprocessor()))
    return;
  std::vector<std::string> sources;
  for (const serialization::ModuleFile* header :
       host.getASTReader()->getModuleManager().pch_modules())
    sources.insert(sources.begin(), header->OriginalSourceFileName);
  options.Includes.insert(options.Includes.begin(), sources.begin(), sources.end());
  options.ImplicitPCHInclude.clear();
}

void remove_outputs(CompilerInvocation& invocation) {
  invocation.getDependencyOutputOpts() = {};
  invocation.getHeaderSearchOpts().Verbose = false;
  invocation.getFrontendOpts().ShowStats = false;
  invocation.getFrontendOpts().StatsFile.clear();
  invocation.getCodeGenOpts().TimePasses = false;
  invocation.getCodeGenOpts().CoverageMapping = false;
  invocation.getCodeGenOpts().MCDCCoverage = false;
  invocation.getDiagnosticOpts().DiagnosticLogFile.clear();
  invocation.getDiagnosticOpts().DiagnosticSerializationFile.clear();
  invocation.getDiagnosticOpts().VerifyDiagnostics = false;
}

std::shared_ptr<CompilerInvocation> device_invocation(CompilerInstance& host, TargetMacros target) {
  auto invocation = std::make_shared<CompilerInvocation>(host.getInvocation());
  remove_outputs(*invocation);
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getFrontendOpts().PluginArgs["cliffless"] = {device_pass_argument.str()};
  // What only the host's branches use is not unused.
  llvm::append_values(invocation->getDiagnosticOpts().Warnings, "no-unused", "no-unused-parameter",
                      "no-unused-but-set-parameter", "no-unused-macros", "no-unused-template",
                      "no-unused-member-function");

  PreprocessorOptions& options = invocation->getPreprocessorOpts();
  options.addMacroDef(device_macro);
  // Kernels are always optimised. Without the macro, oneDPL takes slower code that works round a
  // driver's fault in unoptimised kernels.
  options.addMacroDef("__OPTIMIZE__");
  for (const StringRef macro : target) options.addMacroDef(macro);
  replace_precompiled_header(host, options);
  return invocation;
}

void define_library_macros(CompilerInstance& host, CompilerInstance& device) {
  const std::vector<std::string> macros = library_macros(host.getPreprocessor());
  for (const std::string& macro : macros) device.getPreprocessorOpts().addMacroDef(macro);
  // The program may have set some itself.
  if (!macros.empty()) device.getDiagnosticOpts().Warnings.emplace_back("no-macro-redefined");
}

} // namespace

DeviceCompiler::DeviceCompiler(CompilerInstance& host) : host_(host) {
  DiagnosticsEngine& diagnostics = host.getDiagnostics();
  auto recorder = std::make_unique<DiagnosticRecorder>(printed_);
  diagnostics.setClient(
      diagnostics.ownsClient()
          ? new ChainedDiagnosticConsumer(diagnostics.takeClient(), std::move(recorder))
          : new ChainedDiagnosticConsumer(diagnostics.getClient(), std::move(recorder)));
}

bool DeviceCompiler::run(FrontendAction& action, TargetMacros target,
                         Diagnostics diagnostics) const {
  CompilerInstance device(device_invocation(host_, target), host_.getPCHContainerOperations());
  if (configures_libraries) define_library_macros(host_, device);
  device.setVirtualFileSystem(host_.getVirtualFileSystemPtr());
  device.setFileManager(host_.getFileManagerPtr());
  device.setVerboseOutputStream(llvm::nulls());
  device.addDependencyCollector(std::make_shared<DependencyForwarder>(host_));
  if (diagnostics == Diagnostics::shown) {
    device.createDiagnostics(new UniqueDiagnosticPrinter(device.getDiagnosticOpts(), *printed_));
  } else {
    device.getDiagnosticOpts().IgnoreWarnings = true;
    device.createDiagnostics(new IgnoringDiagConsumer);
  }

  // A pipe cannot be read again.
  const SourceManager& sources = host_.getSourceManager();
  device.createSourceManager();
  if (const OptionalFileEntryRef file = sources.getFileEntryRefForID(sources.getMainFileID()))
    device.getSourceManager().overrideFileContents(
        *file, sources.getBufferOrFake(sources.getMainFileID()));

  if (device.ExecuteAction(action) && !device.getDiagnostics().hasErrorOccurred()) return true;
  if (diagnostics == Diagnostics::shown)
    host_.getDiagnostics().Report(host_.getDiagnostics().getCustomDiagID(
        DiagnosticsEngine::Error, "the pass for kernels, which defines %0, has failed"))
        << device_macro;
  return false;
}

bool DeviceCompiler::finds_external_function() const {
  FindExternal search;
  run(search, generic_target_macros, Diagnostics::hidden);
  return search.found;
}

} // namespace cliffless::plugin
