// Passes values between the parts of a fused kernel in registers.
//
//   t[x] = 2 * a[x]                 v = 2 * a[x]
//   t[x] = t[x] - 5         =>      t[x] = v - 5
//
// These are LLVM's scalar passes, so only a store that the same work-item overwrites is dropped.
// They wait for the facts, which tell the arrays apart and make equal guards the same.
#include "compiler/fusion/fusion.hpp"

#include "compiler/ir/llvm_passes.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {

void forward_between_parts(Kernel& kernel) {
  const auto* names = cast_or_null<MDString>(kernel.module.getModuleFlag(fused_flag));
  if (!names) return;
  const auto count_accesses = [&] { return loads_and_stores(*kernel.item).size(); };
  const std::size_t before = count_accesses();
  run_passes(*kernel.item,
             "sccp,instcombine<no-verify-fixpoint>,early-cse<memssa>,simplifycfg,"
             "instcombine<no-verify-fixpoint>,simplifycfg,gvn<no-pre;no-load-pre>,dse,adce",
             kernel.target.machine);
  kernel.remark(Pass::fuse, true, nullptr,
                "the kernels at " + names->getString() + " run as one, with " +
                    Twine(count_accesses()) + " of their " + Twine(before) + " loads and stores");
}

} // namespace cliffless
