#include "frontend/plugin/ir/side_effects.hpp"

#include "frontend/plugin/ir/annotations.hpp"
#include "frontend/plugin/ir/kernel_calls.hpp"
#include "frontend/plugin/ir/recursion.hpp"
#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

bool is_private(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  return all_of(objects, IsaPred<AllocaInst>);
}

bool has_effect(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction))
    return !is_private(store->getPointerOperand());
  if (const auto* write = dyn_cast<MemIntrinsic>(&instruction))
    return !is_private(write->getDest());
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    // Our intrinsics ask for ids, or synchronise. An assertion is not what a kernel is for.
    const StringRef name = call->getCalledOperand()->getName();
    if (name.starts_with("__cliffless_"))
      return name == "__cliffless_printf" || name.starts_with(external_prefix);
  }
  return instruction.mayWriteToMemory() && !isAssumeLikeIntrinsic(&instruction);
}

bool has_effect(const EntryPoint& item) {
  KernelModule kernel = clone_kernel(item);
  remove_recursion(kernel);
  flatten(*kernel.module, CheckHooks::inlined);
  return any_of(instructions(*kernel.module->getFunction(item.name)),
                [](const Instruction& instruction) { return has_effect(instruction); });
}

} // namespace

std::set<std::size_t> kernels_without_effect(Module& device) {
  lower_annotations(device);
  std::set<std::size_t> numbers;
  for (const auto [number, call] : kernel_calls_by_number(device))
    if (const std::optional<KernelCall> arguments = read_kernel_call(*call);
        arguments && !has_effect(arguments->entry_points.front()))
      numbers.insert(number);
  return numbers;
}

} // namespace cliffless::plugin
