// Steers round three faults of LLVM 22 in the inference of address spaces.
//
//   p = flag ? &table[i] : &array[i]
//
// InferAddressSpaces never gives `&table[i]` an address space, takes the one of `array` for `p`,
// and leaves the choice with a null operand. So constants get their address space beforehand, and
// any other constant address, such as null, is frozen, which that pass reads as "may be anywhere".
// The same goes for a pointer that starts as such a constant and then steps on in a loop.
//
//   (intptr_t)local >= 0, which LLVM makes into `local > (void*)-1`
//
// It moves a number into the space of the pointer that it meets, which changes the number. So that
// is frozen too.
//
//   memmove(local, global, length)
//
// The code generator cannot compare addresses of two spaces, and drops such a call. So it becomes a
// loop while both are generic.
#include "compiler/lowering/lowering.hpp"

#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/llvm_passes.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

using namespace llvm;

namespace cliffless {

void place_constants_in_global_memory(Module& module, unsigned global_address_space) {
  for (GlobalVariable* generic : to_vector(make_pointer_range(module.globals()))) {
    if (generic->getAddressSpace() != 0) continue;
    auto* placed = new GlobalVariable(module, generic->getValueType(), generic->isConstant(),
                                      generic->getLinkage(), nullptr, "", generic,
                                      GlobalValue::NotThreadLocal, global_address_space);
    if (generic->hasInitializer()) placed->setInitializer(generic->getInitializer());
    placed->copyAttributesFrom(generic);
    placed->takeName(generic);
    generic->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(placed, generic->getType()));
    generic->eraseFromParent();
  }
}

void place_variables(Function& function, unsigned private_address_space) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (!variable || variable->getAddressSpace() == private_address_space) continue;
    IRBuilder<> b(variable);
    AllocaInst* placed = b.CreateAlloca(variable->getAllocatedType(), private_address_space,
                                        variable->getArraySize());
    placed->setAlignment(variable->getAlign());
    variable->replaceAllUsesWith(b.CreateAddrSpaceCast(placed, variable->getType()));
    variable->eraseFromParent();
  }
}

void freeze_constant_addresses(Function& function) {
  const auto is_address = [](const Use& operand) {
    return operand->getType()->isPtrOrPtrVectorTy();
  };
  const auto has_no_space = [](const Value* address) {
    return all_of(underlying_objects(address), [](const Value* object) {
      return isa<Constant>(object) && !isa<GlobalVariable>(object);
    });
  };
  const BasicBlock::iterator start = function.getEntryBlock().getFirstInsertionPt();
  for (Instruction& instruction : instructions(function)) {
    if (isa<ICmpInst, SelectInst, PHINode>(instruction))
      for (Use& operand : instruction.operands())
        if (is_address(operand) && isa<ConstantExpr>(operand) && has_no_space(operand))
          instruction.replaceUsesOfWith(operand, new FreezeInst(operand, "", start));
    if (!isa<GetElementPtrInst, SelectInst, PHINode>(instruction)) continue;
    const auto addresses = make_filter_range(instruction.operands(), is_address);
    const auto found = find_if(addresses, IsaPred<Constant>);
    if (found == addresses.end() || !all_of(addresses, has_no_space)) continue;
    Value* constant = *found;
    instruction.replaceUsesOfWith(constant, new FreezeInst(constant, "", start));
  }
}

void infer_address_spaces(Function& function) {
  const TargetTransformInfo costs(function.getDataLayout());
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(function))))
    if (auto* move = dyn_cast<MemMoveInst>(instruction); move && expandMemMoveAsLoop(move, costs))
      move->eraseFromParent();
  freeze_constant_addresses(function);
  run_passes(function, infer_address_spaces_pass, nullptr);
}

} // namespace cliffless
