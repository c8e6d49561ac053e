// Kernels are compiled for the host at first. NVIDIA's sizes and alignments are the host's, so the
// IR carries over as it is.
#include "optimizer/passes/passes.hpp"
#include "optimizer/prepare/prepare.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace cliffless {

void retarget(Kernel& kernel) {
  Module& module = kernel.module;
  module.setTargetTriple(kernel.machine.getTargetTriple());
  module.setDataLayout(kernel.machine.createDataLayout());
  for (Function& function : module) {
    function.setComdat(nullptr);
    commit_multiply_adds(function, kernel.target.has_fma);
  }
  for (auto [index, constant] : enumerate(module.globals())) {
    constant.setComdat(nullptr);
    constant.setSection("");
    constant.setName("constant_" + Twine(index)); // PTX allows few characters in a name.
  }
}

} // namespace cliffless
