// Makes specialisation constants whose values keep changing ordinary fields of the closure.
//
//   load @cliffless.constant.0      =>      load (closure + 48)
//
// Both hold the launch's value, and a kernel writes neither.
#include "compiler/interface/constants.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace cliffless {

constexpr StringRef offset_attribute = "cliffless-closure-offset";

void mark_passed(GlobalVariable& constant, std::uint64_t offset) {
  constant.addAttribute(offset_attribute, std::to_string(offset));
  // That keeps LLVM from folding loads of the default value.
  constant.setConstant(false);
  constant.setExternallyInitialized(true);
}

static Value* emit_address(const GlobalVariable& constant, std::uint64_t offset, Function& entry) {
  IRBuilder<> builder(&entry.getEntryBlock().front());
  Value* place = builder.CreateConstGEP1_64(builder.getInt8Ty(), entry.getArg(0), offset);
  const Align wanted = constant.getAlign().valueOrOne();
  if (wanted <= passed_constant_alignment) return place;
  AllocaInst* copy = builder.CreateAlloca(constant.getValueType());
  copy->setAlignment(wanted);
  builder.CreateMemCpy(copy, wanted, place, Align(passed_constant_alignment),
                       entry.getDataLayout().getTypeStoreSize(constant.getValueType()));
  return copy;
}

void read_passed_constants(Module& module) {
  for (GlobalVariable& constant : make_early_inc_range(module.globals())) {
    std::uint64_t offset = 0;
    if (!constant.hasAttribute(offset_attribute) ||
        constant.getAttribute(offset_attribute).getValueAsString().getAsInteger(10, offset))
      continue;
    convertUsersOfConstantsToInstructions(&constant);
    constant.removeDeadConstantUsers();
    DenseMap<Function*, Value*> addresses;
    for (Use& use : make_early_inc_range(constant.uses())) {
      Function* entry = cast<Instruction>(use.getUser())->getFunction();
      Value*& address = addresses[entry];
      if (!address) address = emit_address(constant, offset, *entry);
      use.set(address);
    }
    constant.eraseFromParent();
  }
}

} // namespace cliffless
