// Hands what a kernel prints to the driver.
//
//   __cliffless_printf("%zu %f", i, x)     =>     values = {i, x};  vprintf("%lu %f", &values)
#include "compiler/ir/output.hpp"
#include "compiler/analysis/named_calls.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

Value* print_with_driver(CallInst& call) {
  IRBuilder<> builder(&call);
  Value* format = call.getArgOperand(0);
  SmallVector<Value*> arguments(drop_begin(call.args()));
  if (StringRef text; getConstantStringInfo(format, text))
    if (const std::string plain = portable_format(without_stars(text, arguments)).text;
        plain != text)
      format = builder.CreateGlobalString(plain, "format");

  SmallVector<Type*> types;
  for (const Value* value : arguments) types.push_back(value->getType());
  Value* values = ConstantPointerNull::get(builder.getPtrTy());
  if (!types.empty()) {
    StructType* record = StructType::get(call.getContext(), types);
    BasicBlock& entry = call.getFunction()->getEntryBlock();
    AllocaInst* local = IRBuilder<>(&entry, entry.begin()).CreateAlloca(record);
    local->setAlignment(Align(8));
    values = local;
    for (const auto [index, value] : enumerate(arguments))
      builder.CreateStore(value, builder.CreateStructGEP(record, values, index));
  }
  return emit_call(builder, "vprintf", builder.getInt32Ty(), {format, values});
}

Value* fail_with_driver(CallInst& call) {
  IRBuilder<> builder(&call);
  SmallVector<Value*> operands(call.args());
  operands.push_back(builder.getInt64(sizeof(char)));
  emit_call(builder, "__assertfail", builder.getVoidTy(), operands);
  return nullptr;
}

} // namespace

void lower_output(Module& module) {
  lower_calls(module, printf_name, print_with_driver);
  lower_calls(module, assert_fail_name, fail_with_driver);
}

} // namespace cliffless::nvptx
