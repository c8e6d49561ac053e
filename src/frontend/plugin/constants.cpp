#include "frontend/plugin/constants.hpp"

#include "compiler/interface/constants.hpp"

#include <llvm/IR/Instructions.h>

namespace cliffless::extract {
namespace {

using namespace llvm;

/// If only the device pass names it, the host can set it only in a file that defines it too.
Constant* id_on_host(const GlobalVariable& copy, Module& host) {
  return host.getOrInsertGlobal(copy.getName(), copy.getValueType(), [&] {
    return new GlobalVariable(host, copy.getValueType(), /*isConstant=*/true,
                              GlobalValue::ExternalWeakLinkage, nullptr, copy.getName());
  });
}

} // namespace

SmallVector<Constant*> name_constants(Module& kernel, Module& host) {
  SmallVector<Constant*> ids;
  Function* marker = kernel.getFunction("__cliffless_constant");
  if (!marker) return ids;
  for (User* user : make_early_inc_range(marker->users())) {
    auto* call = cast<CallInst>(user);
    auto* copy = cast<GlobalVariable>(call->getArgOperand(0));
    if (!copy->getName().starts_with(constant_prefix)) {
      ids.push_back(id_on_host(*copy, host));
      copy->setName(constant_name(ids.size() - 1));
    }
    call->replaceAllUsesWith(copy);
    call->eraseFromParent();
  }
  marker->eraseFromParent();
  return ids;
}

} // namespace cliffless::extract
