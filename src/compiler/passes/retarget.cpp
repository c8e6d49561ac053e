// Kernels are compiled for the host at first. Every target's sizes and alignments are the host's,
// so the IR carries over as it is.
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {

void retarget(Kernel& kernel) {
  kernel.target.adapt(kernel);
  Module& module = kernel.module;
  module.setTargetTriple(kernel.target.machine.getTargetTriple());
  module.setDataLayout(kernel.target.machine.createDataLayout());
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
