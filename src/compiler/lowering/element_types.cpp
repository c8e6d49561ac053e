// LLVM 22's load-store vectorizer compares two addresses by their indices, and overlooks that their
// elements may differ in size. It then takes `a[8 * i]`, spelled with elements of 8 bytes, for
// `a[i]`. So where one array is indexed with several types, all its indices count bytes instead.
#include "compiler/lowering/lowering.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {

void unify_element_types(Function& function) {
  MapVector<const Value*, SmallVector<GetElementPtrInst*>> by_array;
  for (Instruction& instruction : instructions(function))
    if (auto* address = dyn_cast<GetElementPtrInst>(&instruction);
        address && !address->hasAllConstantIndices())
      by_array[getUnderlyingObject(address, 0)].push_back(address);

  for (const auto& [array, addresses] : by_array) {
    if (all_equal(map_range(addresses, std::mem_fn(&GetElementPtrInst::getSourceElementType))))
      continue;
    for (GetElementPtrInst* address : addresses) {
      IRBuilder<> builder(address);
      Value* bytes = emitGEPOffset(&builder, function.getDataLayout(), address);
      address->replaceAllUsesWith(
          builder.CreatePtrAdd(address->getPointerOperand(), bytes, "", address->getNoWrapFlags()));
      address->eraseFromParent();
    }
  }
}

} // namespace cliffless
