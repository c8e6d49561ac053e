// Reads a captured object where it is, in place of a work-item's unchanged copy of it.
//
//   Table own = closure.table;          =>     closure.table.sizes[i]
//   own.sizes[i]
//
// A struct that is passed by value is such a copy. If it is indexed at run time it cannot become
// registers, and each work-item would copy all of it to read one element.
//
// Nothing writes the closure. So if one copy from it fills a variable, and nothing else writes that
// or keeps its address, each read gives the closure's bytes, or is undefined for coming too early.
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The loads and copies that read the variable, and its lifetime's markers. Nothing if it has any
/// other use than these and `filling`.
std::optional<SmallVector<Instruction*>> readers_of(AllocaInst& variable, MemCpyInst& filling) {
  SmallVector<Instruction*> readers;
  SmallSetVector<Value*, 16> addresses;
  addresses.insert(&variable);
  for (std::size_t i = 0; i < addresses.size(); ++i)
    for (Use& use : addresses[i]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      auto* copy = dyn_cast<MemTransferInst>(user);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user))
        addresses.insert(user);
      else if (isa<LoadInst>(user) || user->isLifetimeStartOrEnd() ||
               (copy && &use == &copy->getRawSourceUse()))
        readers.push_back(user);
      else if (user != &filling)
        return std::nullopt;
    }
  return readers;
}

/// Returns whether it could.
bool forward(MemCpyInst& copy) {
  const DataLayout& layout = copy.getDataLayout();
  Function& item = *copy.getFunction();
  APInt offset(64, 0);
  Value* source = copy.getRawSource()->stripAndAccumulateConstantOffsets(layout, offset, true);
  auto* variable = dyn_cast<AllocaInst>(copy.getRawDest());
  const auto* length = dyn_cast<ConstantInt>(copy.getLength());
  if (source != argument(item, Parameter::closure) || !variable || !length || copy.isVolatile() ||
      variable->getAllocationSize(layout) != TypeSize::getFixed(length->getZExtValue()))
    return false;
  const std::optional<SmallVector<Instruction*>> readers = readers_of(*variable, copy);
  if (!readers || writes_closure(item)) return false;

  const Align alignment = std::min(copy.getSourceAlign().valueOrOne(), variable->getAlign());
  for (Instruction* reader : *readers) {
    if (auto* load = dyn_cast<LoadInst>(reader))
      load->setAlignment(std::min(load->getAlign(), alignment));
    else if (auto* transfer = dyn_cast<MemTransferInst>(reader))
      transfer->setSourceAlignment(std::min(transfer->getSourceAlign().valueOrOne(), alignment));
    else
      reader->eraseFromParent();
  }
  copy.eraseFromParent();
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  variable->replaceAllUsesWith(builder.CreateInBoundsPtrAdd(source, builder.getInt(offset)));
  variable->eraseFromParent();
  return true;
}

} // namespace

bool forward_closure_copies(Function& item) {
  // A copy of a copy becomes one of the closure, so the search starts afresh each time.
  const auto is_forwarded = [](Instruction& instruction) {
    auto* copy = dyn_cast<MemCpyInst>(&instruction);
    return copy && forward(*copy);
  };
  bool changed = false;
  while (any_of(instructions(item), is_forwarded)) changed = true;
  if (changed) item.getParent()->setModuleFlag(Module::Max, forwarded_copies_flag, 1U);
  return changed;
}

} // namespace cliffless
