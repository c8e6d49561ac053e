// Reads what the headers' markers point to, while their calls are still there.
//
//   __cliffless_view(first, &array, &range, 1, 4, false)     =>     view(first, 4 * range[0], tag)
#include "compiler/checks/markers.hpp"

#include "compiler/interface/check_faults.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

using namespace llvm;

namespace cliffless::check {
namespace {

Value* size_at(IRBuilderBase& b, Value* sizes, unsigned dimension) {
  return b.CreateLoad(b.getInt64Ty(), b.CreateConstGEP1_32(b.getInt64Ty(), sizes, dimension));
}

SmallVector<Value*> view_operands(IRBuilderBase& b, CallInst& call) {
  Value *array = call.getArgOperand(1), *range = call.getArgOperand(2);
  const std::uint64_t rank = constant_operand(call, 3), element_size = constant_operand(call, 4);
  Value *last = b.getInt64(0), *is_empty = b.getFalse();
  for (unsigned dimension = 0; dimension < rank; ++dimension) {
    Value* extent = size_at(b, range, dimension);
    Value* earlier = b.CreateMul(last, size_at(b, array, dimension));
    last = b.CreateAdd(earlier, b.CreateSub(extent, b.getInt64(1)));
    is_empty = b.CreateOr(b.CreateIsNull(extent), is_empty);
  }
  Value* bytes = b.CreateMul(b.CreateAdd(last, b.getInt64(1)), b.getInt64(element_size));
  const Origin origin = constant_operand(call, 5) ? Origin::local_memory : Origin::accessor;
  return {call.getArgOperand(0), b.CreateSelect(is_empty, b.getInt64(0), bytes),
          b.getInt64(tag_of(origin, element_size))};
}

SmallVector<Value*> element_operands(IRBuilderBase& b, CallInst& call) {
  const std::uint64_t rank = constant_operand(call, 3);
  SmallVector<Value*> operands{call.getArgOperand(0)};
  for (const unsigned list : {1, 2})
    for (unsigned dimension = 0; dimension < 3; ++dimension)
      operands.push_back(dimension < rank ? size_at(b, call.getArgOperand(list), dimension)
                                          : b.getInt64(list - 1));
  operands.push_back(b.getInt64(rank));
  return operands;
}

/// Images keep the names of functions only in their source lines, and each has its own copy.
void expand(Module& module, StringRef name, StringRef marker,
            function_ref<SmallVector<Value*>(IRBuilderBase&, CallInst&)> operands_of) {
  for (Function& function : module) {
    if (!function.getSubprogram() || function.getSubprogram()->getName() != name) continue;
    for (User* user : to_vector(function.users())) {
      auto& call = cast<CallInst>(*user);
      IRBuilder<> builder(&call);
      const SmallVector<Value*> operands = operands_of(builder, call);
      call.replaceAllUsesWith(emit_call(builder, marker, call.getType(), operands));
      call.eraseFromParent();
    }
  }
}

} // namespace

void expand_markers(Module& module) {
  expand(module, "__cliffless_view", view_marker, view_operands);
  expand(module, "__cliffless_element", element_marker, element_operands);
}

void erase_markers(Module& module) {
  for (const StringRef marker : {view_marker, element_marker})
    lower_calls(module, marker, [](CallInst& call) { return call.getArgOperand(0); });
}

} // namespace cliffless::check
