// Runs stages of compiler/math/math.hpp on the IR from standard input, and prints the result.
//
// Usage: math-opt TARGET [--libdevice=PATH] [canonicalize] [inline] [lower]
#include "compiler/math/math.hpp"
#include "compiler/target_list.hpp"
#include "targets.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>

int main(int argc, char** argv) try {
  cliffless::TargetDescription target = cliffless::target_named(argc > 1 ? argv[1] : "");
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  const auto module = llvm::parseIRFile("-", diagnostic, context);
  if (!module) throw std::runtime_error(diagnostic.getMessage().str());

  for (llvm::StringRef word : llvm::ArrayRef(argv + 2, argv + argc)) {
    if (word.consume_front("--libdevice="))
      target.math_library = word;
    else if (word == "canonicalize")
      cliffless::canonicalize_math(*module);
    else if (word == "inline")
      cliffless::inline_math(*module, *cliffless::create_target(target));
    else if (word == "lower")
      cliffless::create_target(target)->lower_math(*module);
    else
      throw std::invalid_argument("unknown stage " + word.str());
    if (llvm::verifyModule(*module, &llvm::errs())) return 1;
  }
  module->print(llvm::outs(), nullptr);
} catch (const std::exception& error) {
  llvm::errs() << "error: " << error.what() << '\n';
  return 1;
}
