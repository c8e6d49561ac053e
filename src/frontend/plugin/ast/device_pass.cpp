// Both passes annotate the function that asks for a kernel's image with that kernel's number in
// the device's pass. The device's whole module is embedded as a constant in the host's, so that it
// also reaches a back end that runs in another process.
#include "frontend/plugin/ast/consumers.hpp"
#include "frontend/plugin/ast/device_compiler.hpp"
#include "frontend/plugin/ast/device_copyable.hpp"
#include "frontend/plugin/ast/kernel_matching.hpp"
#include "frontend/plugin/ast/library_macros.hpp"
#include "frontend/plugin/ir/markers.hpp"
#include "frontend/plugin/ir/side_effects.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclGroup.h>
#include <clang/Basic/Module.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

void annotate(CompilerInstance& compiler, const Closure& closure, StringRef text) {
  closure.image_of->addAttr(
      AnnotateAttr::CreateImplicit(compiler.getASTContext(), text, nullptr, 0));
  // The code generator may have declared the function already.
  compiler.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(closure.image_of));
}

void annotate_number(CompilerInstance& compiler, const Closure& closure, std::size_t number) {
  annotate(compiler, closure, (kernel_number_marker + "=" + Twine(number)).str());
}

/// Compiles a file to IR, and runs no pass on that.
class EmitDeviceIR final : public ASTFrontendAction {
public:
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  SmallVector<KernelDescription, 0> kernels; ///< By their numbers.
  std::vector<TargetMacros> other_targets;   ///< Those that the file tests.

private:
  class KernelCollector final : public ASTConsumer {
  public:
    explicit KernelCollector(EmitDeviceIR& action) : action_(action) {}

    void HandleTranslationUnit(ASTContext& context) override {
      if (context.getDiagnostics().hasErrorOccurred()) return;
      for (const Closure& closure : find_closures(context)) {
        check_device_copyable(action_.getCompilerInstance().getSema(), closure);
        annotate_number(action_.getCompilerInstance(), closure, action_.kernels.size());
        action_.kernels.push_back(describe_kernel(closure));
      }
    }

  private:
    EmitDeviceIR& action_;
  };

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef file) override {
    context.setDiscardValueNames(compiler.getCodeGenOpts().DiscardValueNames);
    std::unique_ptr<CodeGenerator> generator = CreateLLVMCodeGen(compiler, file, context);
    generator_ = generator.get();
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<KernelCollector>(*this));
    consumers.push_back(std::move(generator));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    module = generator_->ReleaseModule();
    other_targets = other_targets_tested(getCompilerInstance().getPreprocessor());
  }

  CodeGenerator* generator_ = nullptr;
};

/// Whether the source has nothing at all between the kernel's braces, not even a directive.
bool is_written_empty(const CXXRecordDecl& kernel) {
  const ASTContext& context = kernel.getASTContext();
  const SourceManager& sources = context.getSourceManager();
  const auto calls = kernel.lookup(context.DeclarationNames.getCXXOperatorName(OO_Call));
  return !calls.empty() && llvm::all_of(calls, [&](const NamedDecl* call) {
    const FunctionDecl* function = call->getAsFunction();
    const Stmt* body = function ? function->getBody() : nullptr;
    if (!body) return false;
    const std::optional<Token> first = Lexer::findNextToken(
        sources.getSpellingLoc(body->getBeginLoc()), sources, context.getLangOpts());
    return first && first->is(tok::r_brace);
  });
}

class DevicePass final : public ASTConsumer {
public:
  explicit DevicePass(CompilerInstance& host) : host_(host), compiler_(host) {}

  void HandleTranslationUnit(ASTContext& context) override {
    Preprocessor& preprocessor = host_.getPreprocessor();
    if (host_.getDiagnostics().hasErrorOccurred()) return;
    if (preprocessor.TUKind == TU_Prefix) return precompile_device_macro_tests(preprocessor);

    const std::vector<Closure> closures = find_closures(context);
    for (const Closure& closure : closures)
      annotate(host_, closure, (arguments_marker + "=" + describe_arguments(closure)).str());
    if (!tests_device_macros(preprocessor)) {
      for (const Closure& closure : closures) check_device_copyable(host_.getSema(), closure);
    } else if (is_importable(context)) {
      error({}, "a module cannot test %0 or a target's macro: kernels that import it would take "
                "the host's branch. Include this code as a header");
    } else if (!closures.empty() || compiler_.finds_external_function()) {
      compile_for_device(closures);
    }
  }

private:
  static bool is_importable(const ASTContext& context) {
    const clang::Module* module = context.getCurrentNamedModule();
    return context.getLangOpts().isCompilingModule() ||
           (module && module->isInterfaceOrPartition());
  }

  template <unsigned Size> DiagnosticBuilder error(SourceLocation place, const char (&text)[Size]) {
    DiagnosticsEngine& diagnostics = host_.getDiagnostics();
    return diagnostics.Report(place, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, text))
           << device_macro;
  }

  void compile_for_device(ArrayRef<Closure> closures) {
    // Host code may need what these macros take from a library, so this may fail in silence.
    if (!library_macros(host_.getPreprocessor()).empty())
      if (EmitDeviceIR device; compiler_.run(device, generic_target_macros, Diagnostics::hidden))
        return take_kernels(device, closures);
    compiler_.configures_libraries = false;
    if (EmitDeviceIR device; compiler_.run(device, generic_target_macros, Diagnostics::shown))
      take_kernels(device, closures);
  }

  void take_kernels(EmitDeviceIR& device, ArrayRef<Closure> closures) {
    const auto kernels = llvm::map_to_vector<0>(closures, describe_kernel);
    const auto matches = match_kernels(kernels, device.kernels);
    std::vector<const Closure*> by_number(device.kernels.size());
    for (const auto [closure, kernel, number] : zip(closures, kernels, matches)) {
      if (!number) {
        error(closure.kernel->getLocation(),
              "this kernel has no counterpart when %0 is defined: both passes must submit it, "
              "with the same template arguments");
        continue;
      }
      if (check_layout(closure, kernel, device.kernels[*number]))
        check_pointees(closure, kernel, device.kernels[*number]);
      annotate_number(host_, closure, *number);
      by_number[*number] = &closure;
    }
    if (host_.getDiagnostics().hasErrorOccurred()) return;
    embed(*device.module);
    mark_kernels_of_other_targets(device, by_number);
  }

  bool check_layout(const Closure& closure, const KernelDescription& on_host,
                    const KernelDescription& on_device) {
    const auto [ours, theirs] = std::ranges::mismatch(on_host.layout, on_device.layout);
    if (ours == on_host.layout.end()) return true;
    error(closure.kernel->getLocation(),
          "this kernel's %select{members|captures}1 differ when %0 is defined: the host has %2, "
          "where the device has %3%select{|. List the captures by name}1")
        << closure.kernel->isLambda() << *ours << *theirs;
    return false;
  }

  /// Each pass may spell the same bytes in its own way, so only what both name is compared.
  void check_pointees(const Closure& closure, const KernelDescription& on_host,
                      const KernelDescription& on_device) {
    for (const auto& [path, ours] : on_host.pointees) {
      const auto theirs = on_device.pointees.find(path);
      if (theirs == on_device.pointees.end() || theirs->second == ours) continue;
      error(closure.kernel->getLocation(), "this kernel's data differs when %0 is defined: '%1' "
                                           "has %2 on the host, and %3 on the device")
          << path << ours << theirs->second;
      return;
    }
  }

  /// A kernel that does nothing here, but would do something for another target, must not be
  /// launched. It is no error yet, as programs instantiate kernels for devices that they may meet.
  void mark_kernels_of_other_targets(EmitDeviceIR& device, ArrayRef<const Closure*> by_number) {
    if (device.other_targets.empty()) return;
    const bool has_directives = !host_.getFrontendOpts().Inputs.front().isPreprocessed();
    std::set<std::size_t> no_ops = kernels_without_effect(*device.module);
    std::erase_if(no_ops, [&](std::size_t number) {
      return !by_number[number] || (has_directives && is_written_empty(*by_number[number]->kernel));
    });

    for (const TargetMacros target : device.other_targets) {
      if (no_ops.empty()) return;
      // It fails if it uses that target's built-in functions.
      EmitDeviceIR other;
      const std::set<std::size_t> no_ops_there = compiler_.run(other, target, Diagnostics::hidden)
                                                     ? kernels_without_effect(*other.module)
                                                     : std::set<std::size_t>();
      for (const auto [number, match] :
           llvm::enumerate(match_kernels(device.kernels, other.kernels)))
        if (!(match && no_ops_there.contains(*match)) && no_ops.erase(number) != 0)
          annotate(host_, *by_number[number], other_target_marker);
    }
  }

  void embed(const llvm::Module& module) {
    std::string bitcode;
    llvm::raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(module, stream);

    ASTContext& context = host_.getASTContext();
    const QualType type = context.getStringLiteralArrayType(context.CharTy, bitcode.size());
    auto* variable = VarDecl::Create(context, context.getTranslationUnitDecl(), {}, {},
                                     &context.Idents.get(device_module_symbol), type,
                                     context.getTrivialTypeSourceInfo(type), SC_Extern);
    variable->setInit(StringLiteral::Create(context, bitcode, StringLiteralKind::Ordinary,
                                            /*Pascal=*/false, type, SourceLocation()));
    variable->addAttr(NoDebugAttr::CreateImplicit(context));
    host_.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(variable));
  }

  CompilerInstance& host_;
  DeviceCompiler compiler_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_device_pass(CompilerInstance& host) {
  return std::make_unique<DevicePass>(host);
}

} // namespace cliffless::plugin
