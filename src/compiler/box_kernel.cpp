// They are ordinary kernels, so the optimizer specialises and widens them, and any device runs
// them.
//
//   item(x, y, z) { memcpy(to + x * s0 + y * s1 + z * s2, from + ..., element_bytes); }
#include "compiler/interface/box_kernel.hpp"

#include "compiler/analysis/named_calls.hpp"
#include "compiler/ir/workspace.hpp"

using namespace llvm;

namespace cliffless {

std::string bitcode_of(const BoxKernel& kernel) {
  Workspace workspace;
  Module& module = workspace.module();
  IRBuilder<> b(module.getContext());
  Type* pointer = b.getPtrTy();
  Function* item = Function::Create(FunctionType::get(b.getVoidTy(), {pointer, pointer}, false),
                                    GlobalValue::ExternalLinkage, "cliffless.item", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", item));

  const auto member = [&](std::size_t offset) {
    return b.CreateInBoundsPtrAdd(item->getArg(0), b.getInt64(offset));
  };
  const auto element_of = [&](std::size_t side) {
    Value* address = b.CreateAlignedLoad(pointer, member(side), Align(8));
    for (unsigned axis = 3; axis-- > 0;) {
      const std::size_t place = side + offsetof(BoxClosure::Side, strides) + 8 * std::size_t{axis};
      Value* stride = b.getInt64(kernel.element_bytes);
      if (axis > 0 || !kernel.has_dense_rows)
        stride = b.CreateAlignedLoad(b.getInt64Ty(), member(place), Align(8));
      Value* id = emit_call(b, "__cliffless_global_id", b.getInt64Ty(), b.getInt32(axis));
      address = b.CreateInBoundsPtrAdd(address, b.CreateNSWMul(id, stride));
    }
    return address;
  };
  Value* to = element_of(offsetof(BoxClosure, to));
  Value* from =
      kernel.fills ? member(offsetof(BoxClosure, pattern)) : element_of(offsetof(BoxClosure, from));
  b.CreateMemCpy(to, Align(kernel.alignment), from, Align(kernel.alignment), kernel.element_bytes);
  b.CreateRetVoid();
  return workspace.bitcode();
}

} // namespace cliffless
