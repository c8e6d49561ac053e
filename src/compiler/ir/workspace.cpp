#include "compiler/ir/workspace.hpp"

#include "support/error.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

using namespace llvm;

namespace cliffless {
namespace {

void collect(const DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != DS_Error) return;
  raw_string_ostream stream(*static_cast<std::string*>(errors));
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

} // namespace

Workspace::Workspace() : module_(std::make_unique<Module>("kernel", context_)) {
  context_.setDiscardValueNames(true);
  context_.setDiagnosticHandlerCallBack(collect, &errors_);
}

Workspace::Workspace(std::string_view bitcode) : Workspace() { module_ = parse(bitcode); }

std::unique_ptr<Module> Workspace::parse(std::string_view bitcode) {
  Expected<std::unique_ptr<Module>> parsed = parseBitcodeFile({bitcode, "kernel"}, context_);
  if (!parsed)
    throw Error(Error::Kind::build,
                "the kernel's code is damaged: " + toString(parsed.takeError()));
  return std::move(*parsed);
}

std::string Workspace::bitcode() const {
  std::string bytes;
  raw_string_ostream stream(bytes);
  WriteBitcodeToFile(*module_, stream);
  return bytes;
}

void Workspace::throw_errors() const {
  if (!errors_.empty()) throw Error(Error::Kind::build, errors_);
}

} // namespace cliffless
