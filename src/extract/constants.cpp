#include "extract/constants.hpp"

#include "optimizer/constants.hpp"

#include <llvm/IR/Instructions.h>

namespace cliffless::extract {

using namespace llvm;

SmallVector<Constant*> name_constants(Module& kernel, Module& host) {
  SmallVector<Constant*> ids;
  Function* marker = kernel.getFunction("__cliffless_constant");
  if (!marker) return ids;
  for (User* user : make_early_inc_range(marker->users())) {
    auto* call = cast<CallInst>(user);
    auto* copy = cast<GlobalVariable>(call->getArgOperand(0));
    if (!copy->getName().starts_with(constant_prefix)) {
      ids.push_back(host.getNamedValue(copy->getName()));
      copy->setName(constant_name(ids.size() - 1));
    }
    call->replaceAllUsesWith(copy);
    call->eraseFromParent();
  }
  marker->eraseFromParent();
  return ids;
}

} // namespace cliffless::extract
