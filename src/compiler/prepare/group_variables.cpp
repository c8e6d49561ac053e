// Gives each variable that a kernel asks for in local memory its place in the group's scratch
// memory, ahead of what the group algorithms use.
//
//   a = __cliffless_group_variable(40, 4)          a = __cliffless_group_scratch(128)
//   b = __cliffless_group_variable(8, 8)     =>    b = __cliffless_group_scratch(128) + 48
//   s = __cliffless_group_scratch(256)             s = __cliffless_group_scratch(384) + 128
#include "compiler/analysis/named_calls.hpp"
#include "compiler/interface/group_statics.hpp"
#include "compiler/prepare/group_scope.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace cliffless {

/// Programs view local memory as wider types than they declare.
constexpr std::uint64_t least_alignment = 16, scratch_alignment = 128;

void lower_group_statics(Function& item) {
  Module& module = *item.getParent();
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (!is_group_static(variable)) continue;
    convertUsersOfConstantsToInstructions(&variable);
    variable.removeDeadConstantUsers();
    for (const User* user : variable.users())
      if (const auto* use = dyn_cast<Instruction>(user); use && use->getFunction() != &item)
        throw Error(Error::Kind::build, "a reduction's operator may not use a work_group_static");
    if (!variable.use_empty()) {
      const std::uint64_t bytes = module.getDataLayout().getTypeAllocSize(variable.getValueType());
      variable.replaceAllUsesWith(
          emit_group_variable(item, bytes, variable.getAlign().valueOrOne()));
      module.setModuleFlag(Module::Override, has_group_statics_flag, 1);
    }
    variable.eraseFromParent();
  }
}

void place_group_variables(Module& module) {
  Function* variable = module.getFunction("__cliffless_group_variable");
  if (!variable) return;
  DenseMap<const User*, std::uint64_t> offsets;
  std::uint64_t end = 0;
  for (const User* user : variable->users()) {
    const auto& call = cast<CallInst>(*user);
    offsets[user] = alignTo(end, std::max(constant_operand(call, 1), least_alignment));
    end = offsets[user] + constant_operand(call, 0);
  }
  end = alignTo(end, scratch_alignment);

  LLVMContext& context = module.getContext();
  FunctionCallee scratch = module.getOrInsertFunction(
      "__cliffless_group_scratch", PointerType::getUnqual(context), Type::getInt64Ty(context));
  const auto place = [&](CallInst& call, Value* bytes, std::uint64_t offset) {
    IRBuilder<> builder(&call);
    Value* start = builder.CreateCall(scratch, builder.CreateAdd(bytes, builder.getInt64(end)));
    return builder.CreateInBoundsPtrAdd(start, builder.getInt64(offset));
  };
  for (User* user : to_vector(scratch.getCallee()->users())) {
    auto& call = cast<CallInst>(*user);
    call.replaceAllUsesWith(place(call, call.getArgOperand(0), end));
    call.eraseFromParent();
  }
  lower_calls(module, variable->getName(), [&](CallInst& call) {
    return place(call, ConstantInt::get(Type::getInt64Ty(context), 0), offsets[&call]);
  });
}

} // namespace cliffless
