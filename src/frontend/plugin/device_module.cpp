#include "frontend/plugin/device_module.hpp"

#include "frontend/plugin/annotations.hpp"
#include "frontend/plugin/externals.hpp"
#include "frontend/plugin/markers.hpp"
#include "frontend/plugin/request.hpp"
#include "frontend/plugin/simplify.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace cliffless::extract {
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
  const Kernel kernel = copy_kernel(item);
  flatten(*kernel.module, Markers::inlined);
  return any_of(instructions(*kernel.module->getFunction(item.name)),
                [](const Instruction& instruction) { return has_effect(instruction); });
}

} // namespace

std::unique_ptr<Module> take_device_module(Module& host) {
  GlobalVariable* variable = host.getNamedGlobal(device_module_symbol);
  if (!variable) return nullptr;
  // Without the null character that ends a string.
  const StringRef bitcode =
      cast<ConstantDataArray>(variable->getInitializer())->getAsString().drop_back();
  variable->eraseFromParent();
  return cantFail(parseBitcodeFile({bitcode, host.getName()}, host.getContext()));
}

std::set<std::size_t> kernels_without_effect(Module& device) {
  take_annotations(device);
  std::set<std::size_t> numbers;
  for (const auto [number, call] : numbered_requests(device))
    if (const std::optional<Request> request = read_request(*call);
        request && !has_effect(request->entry_points.front()))
      numbers.insert(number);
  return numbers;
}

} // namespace cliffless::extract
