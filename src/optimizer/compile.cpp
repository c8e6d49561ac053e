#include "optimizer/compile.hpp"

#include "optimizer/constants.hpp"
#include "optimizer/llvm_passes.hpp"
#include "optimizer/pipeline.hpp"
#include "optimizer/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A module in a context of its own, which keeps LLVM's errors instead of ending the process.
class Workspace {
public:
  explicit Workspace(std::string_view bitcode) {
    context_.setDiscardValueNames(true);
    context_.setDiagnosticHandlerCallBack(collect, &errors_);
    module_ = parse(bitcode);
  }

  Module& module() { return *module_; }

  std::unique_ptr<Module> parse(std::string_view bitcode) {
    Expected<std::unique_ptr<Module>> parsed = parseBitcodeFile({bitcode, "kernel"}, context_);
    if (!parsed)
      throw Error(Error::Kind::build,
                  "the kernel's code is damaged: " + toString(parsed.takeError()));
    return std::move(*parsed);
  }

  std::string bitcode() const {
    std::string bytes;
    raw_string_ostream stream(bytes);
    WriteBitcodeToFile(*module_, stream);
    return bytes;
  }

  void throw_errors() const {
    if (!errors_.empty()) throw Error(Error::Kind::build, errors_);
  }

private:
  static void collect(const DiagnosticInfo* diagnostic, void* errors) {
    if (diagnostic->getSeverity() != DS_Error) return;
    raw_string_ostream stream(*static_cast<std::string*>(errors));
    DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  std::string errors_;
  LLVMContext context_;
  std::unique_ptr<Module> module_;
};

} // namespace

std::string link_images(std::span<const std::string_view> parts) {
  Workspace workspace(parts.front());
  Linker linker(workspace.module());
  for (const std::string_view part : parts.subspan(1)) linker.linkInModule(workspace.parse(part));
  workspace.throw_errors();
  return workspace.bitcode();
}

std::string bind_constants(std::string_view bitcode, std::span<const std::string> values) {
  Workspace workspace(bitcode);
  Module& module = workspace.module();
  for (const auto [index, bytes] : enumerate(values))
    if (!bytes.empty())
      module.getNamedGlobal(constant_name(index))
          ->replaceInitializer(ConstantDataArray::getString(module.getContext(), bytes, false));
  return workspace.bitcode();
}

PreparedKernel prepare(std::string_view bitcode) {
  Workspace workspace(bitcode);
  Signature signature = prepare_module(workspace.module());
  workspace.throw_errors();
  return {workspace.bitcode(), std::move(signature)};
}

CompiledKernel compile(const PreparedKernel& prepared, const Facts& facts, const Target& target,
                       PassSet disabled) {
  Workspace workspace(prepared.bitcode);
  Kernel kernel(workspace.module(), prepared.signature, facts, target, disabled,
                machine_for(target));
  run_pipeline(kernel);
  std::string code = generate_code(kernel.module, kernel.machine, !kernel.is_simd());
  workspace.throw_errors();
  return {std::move(code), kernel.plan, std::move(kernel.remarks)};
}

} // namespace cliffless
