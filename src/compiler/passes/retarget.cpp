// Kernels are compiled for the host at first. Every target's sizes and alignments are the host's,
// so the IR carries over as it is.
#include "compiler/analysis/arithmetic.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A value of a type that the device lacks may still be moved, as its bits.
void refuse_arithmetic(const Module& module, Type::TypeID type, const char* name,
                       const char* aspect) {
  const Instruction* arithmetic = find_arithmetic(module, type);
  if (!arithmetic) return;
  const std::string line = source_line(*arithmetic);
  throw Error(Error::Kind::unsupported, (line.empty() ? "it" : line) + " computes with " + name +
                                            ", and the device lacks aspect::" + aspect);
}

} // namespace

void retarget(Kernel& kernel) {
  Module& module = kernel.module;
  module.setTargetTriple(Triple(kernel.target.triple));
  if (kernel.target.machine) module.setDataLayout(kernel.target.machine->createDataLayout());
  kernel.target.adapt(kernel);
  if (!kernel.target.has_fp64) refuse_arithmetic(module, Type::DoubleTyID, "double", "fp64");
  if (!kernel.target.has_fp16) refuse_arithmetic(module, Type::HalfTyID, "half", "fp16");
  for (Function& function : module) {
    function.setComdat(nullptr);
    commit_multiply_adds(function, kernel.target.has_fma);
  }
  for (auto [index, constant] : enumerate(module.globals())) {
    constant.setComdat(nullptr);
    constant.setSection("");
    constant.setName("constant_" + Twine(index)); // Some assemblers allow few characters.
  }
}

} // namespace cliffless
