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

void read_passed_constants(Function& item) {
  for (GlobalVariable& constant : make_early_inc_range(item.getParent()->globals())) {
    std::uint64_t offset = 0;
    if (!constant.hasAttribute(offset_attribute) ||
        constant.getAttribute(offset_attribute).getValueAsString().getAsInteger(10, offset))
      continue;
    convertUsersOfConstantsToInstructions(&constant);
    IRBuilder<> builder(&item.getEntryBlock().front());
    Value* place = builder.CreateConstGEP1_64(builder.getInt8Ty(), item.getArg(0), offset);
    if (const Align wanted = constant.getAlign().valueOrOne(); wanted > passed_constant_alignment) {
      AllocaInst* copy = builder.CreateAlloca(constant.getValueType());
      copy->setAlignment(wanted);
      builder.CreateMemCpy(copy, wanted, place, Align(passed_constant_alignment),
                           item.getDataLayout().getTypeStoreSize(constant.getValueType()));
      place = copy;
    }
    constant.replaceAllUsesWith(place);
    constant.eraseFromParent();
  }
}

} // namespace cliffless
