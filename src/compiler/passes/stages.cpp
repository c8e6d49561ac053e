// The functions that a launch runs beside its work-items: Kernel::setup, before_tiles and
// after_tiles.
#include "compiler/ir/control.hpp"
#include "compiler/passes/passes.hpp"

using namespace llvm;

namespace cliffless {

BasicBlock* extend_stage(Kernel& kernel, Function*& stage) {
  if (stage) {
    stage->back().getTerminator()->eraseFromParent();
    return &stage->back();
  }
  stage = Function::Create(kernel.item->getFunctionType(), GlobalValue::ExternalLinkage,
                           "cliffless.stage", kernel.module);
  return BasicBlock::Create(stage->getContext(), "entry", stage);
}

void emit_shared_loop(IRBuilderBase& builder, Value* bytes, std::uint64_t element_size,
                      function_ref<void(Value*)> body) {
  const Function& stage = *builder.GetInsertBlock()->getParent();
  const auto in_bytes = [&](Parameter count) {
    return builder.CreateNUWMul(argument(stage, count), builder.getInt64(element_size));
  };
  emit_for(builder, in_bytes(Parameter::position), bytes, in_bytes(Parameter::local_range), body);
}

} // namespace cliffless
