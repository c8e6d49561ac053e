// Hands what a kernel prints to the driver.
//
//   __cliffless_printf("%zu %f", i, x)     =>     values = {i, x};  vprintf("%lu %f", &values)
#include "compiler/ir/output.hpp"
#include "compiler/analysis/named_calls.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

/// The driver knows no length modifiers but h, l and ll. The others mean 64 bits, as l does.
std::string with_plain_lengths(StringRef format) {
  std::string result = format.str();
  for (std::size_t at = 0; (at = format.find('%', at)) != StringRef::npos; ++at) {
    at = format.find_first_not_of("-+ #0123456789.*", at + 1);
    if (at == StringRef::npos) break;
    if (StringRef("jtz").contains(format[at])) result[at] = 'l';
  }
  return result;
}

Value* print_with_driver(CallInst& call) {
  IRBuilder<> builder(&call);
  Value* format = call.getArgOperand(0);
  if (StringRef text; getConstantStringInfo(format, text))
    if (const std::string plain = with_plain_lengths(text); plain != text)
      format = builder.CreateGlobalString(plain, "format");

  SmallVector<Type*> types;
  for (const Value* value : drop_begin(call.args())) types.push_back(value->getType());
  Value* values = ConstantPointerNull::get(builder.getPtrTy());
  if (!types.empty()) {
    StructType* record = StructType::get(call.getContext(), types);
    BasicBlock& entry = call.getFunction()->getEntryBlock();
    AllocaInst* local = IRBuilder<>(&entry, entry.begin()).CreateAlloca(record);
    local->setAlignment(Align(8));
    values = local;
    for (const auto [index, value] : enumerate(drop_begin(call.args())))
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
