//   store 1, @counter                     =>    store 1, (load @cliffless.constant.0)
//   a = __cliffless_architecture()              a = load @cliffless.constant.1
#include "frontend/plugin/image/device_values.hpp"

#include "compiler/interface/constants.hpp"
#include "frontend/plugin/image/kernel_image.hpp"
#include "frontend/plugin/ir/kernel_variables.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

void cliffless::plugin::add_device_values(Module& kernel, Module& host,
                                          SmallVectorImpl<Constant*>& ids) {
  IRBuilder<> builder(kernel.getContext());
  const auto add = [&](Type* type, Constant* variable, std::uint64_t bytes, Align alignment) {
    GlobalVariable* constant =
        add_constant(kernel, Constant::getNullValue(type), constant_name(ids.size()));
    // The fields of cliffless::DeviceValue.
    Constant* fields = ConstantStruct::getAnon(
        {variable, builder.getInt64(bytes), builder.getInt64(alignment.value())});
    ids.push_back(add_constant(host, fields, "cliffless.device_value"));
    return constant;
  };
  const auto load_for = [&](User* user, GlobalVariable* constant) {
    builder.SetInsertPointPastAllocas(cast<Instruction>(user)->getFunction());
    builder.SetCurrentDebugLocation({});
    return builder.CreateLoad(constant->getValueType(), constant);
  };

  for (GlobalVariable& variable : make_early_inc_range(kernel.globals())) {
    if (!is_device_global(variable)) continue;
    GlobalVariable* address = add(builder.getPtrTy(), host.getNamedGlobal(variable.getName()),
                                  kernel.getDataLayout().getTypeAllocSize(variable.getValueType()),
                                  variable.getAlign().valueOrOne());
    convertUsersOfConstantsToInstructions(&variable);
    variable.removeDeadConstantUsers();
    for (Use& use : make_early_inc_range(variable.uses()))
      use.set(load_for(use.getUser(), address));
    variable.eraseFromParent();
  }

  Function* query = kernel.getFunction("__cliffless_architecture");
  if (!query) return;
  GlobalVariable* architecture =
      add(query->getReturnType(), ConstantPointerNull::get(builder.getPtrTy()), 0, Align());
  for (User* call : make_early_inc_range(query->users())) {
    call->replaceAllUsesWith(load_for(call, architecture));
    cast<Instruction>(call)->eraseFromParent();
  }
  query->eraseFromParent();
}
