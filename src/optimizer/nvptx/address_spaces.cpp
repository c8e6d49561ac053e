// Keeps LLVM 22's InferAddressSpaces away from addresses that are made from generic constants
// alone.
//
//   p = flag ? &table[i] : &array[i]
//
// That pass never gives `&table[i]` an address space, takes the one of `array` for `p`, and leaves
// the choice with a null operand. So constants get their address space beforehand, and any other
// constant address, such as null, is frozen, which the pass reads as "may be anywhere".
#include "optimizer/nvptx/nvptx.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace cliffless {

void place_constants_in_global_memory(Module& module) {
  for (GlobalVariable* generic : to_vector(make_pointer_range(module.globals()))) {
    if (generic->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC) continue;
    auto* placed = new GlobalVariable(module, generic->getValueType(), generic->isConstant(),
                                      generic->getLinkage(), nullptr, "", generic,
                                      GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
    if (generic->hasInitializer()) placed->setInitializer(generic->getInitializer());
    placed->copyAttributesFrom(generic);
    placed->takeName(generic);
    generic->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(placed, generic->getType()));
    generic->eraseFromParent();
  }
}

void freeze_constant_addresses(Function& function) {
  const auto is_address = [](const Use& operand) {
    return operand->getType()->isPtrOrPtrVectorTy();
  };
  const auto has_no_space = [](const Use& operand) {
    return isa<Constant>(operand) && !isa<GlobalVariable>(getUnderlyingObject(operand));
  };
  const BasicBlock::iterator start = function.getEntryBlock().getFirstInsertionPt();
  for (Instruction& instruction : instructions(function)) {
    if (!isa<GetElementPtrInst, SelectInst, PHINode>(instruction)) continue;
    const auto addresses = make_filter_range(instruction.operands(), is_address);
    if (addresses.empty() || !all_of(addresses, has_no_space)) continue;
    Value* constant = *addresses.begin();
    instruction.replaceUsesOfWith(constant, new FreezeInst(constant, "", start));
  }
}

} // namespace cliffless
