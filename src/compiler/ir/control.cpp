#include "compiler/ir/control.hpp"

#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace cliffless {

BasicBlock* new_block(IRBuilderBase& builder, const Twine& name) {
  return BasicBlock::Create(builder.getContext(), name, builder.GetInsertBlock()->getParent());
}

void emit_if(IRBuilderBase& builder, Value* condition, Emitter then, Emitter otherwise, Odds odds) {
  if (const auto* known = dyn_cast<ConstantInt>(condition)) {
    if (const Emitter taken = known->isOne() ? then : otherwise) taken();
    return;
  }
  BasicBlock* ways[] = {new_block(builder, "then"), new_block(builder, "else")};
  MDNode* weights =
      odds == Odds::likely ? MDBuilder(builder.getContext()).createBranchWeights(30, 1) : nullptr;
  builder.CreateCondBr(condition, ways[0], ways[1], weights);
  for (auto [way, emit] : zip(ways, std::array{then, otherwise})) {
    builder.SetInsertPoint(way);
    if (emit) emit();
    way = builder.GetInsertBlock();
  }
  BasicBlock* after = new_block(builder, "endif");
  for (BasicBlock* way : ways) BranchInst::Create(after, way);
  builder.SetInsertPoint(after);
}

void emit_for(IRBuilderBase& builder, Value* begin, Value* end, Value* step,
              function_ref<void(Value*)> body) {
  emit_if(builder, builder.CreateICmpULT(begin, end), [&] {
    BasicBlock* before = builder.GetInsertBlock();
    BasicBlock* header = new_block(builder, "for");
    builder.CreateBr(header);
    builder.SetInsertPoint(header);
    PHINode* index = builder.CreatePHI(begin->getType(), 2);
    index->addIncoming(begin, before);
    body(index);
    Value* next = builder.CreateNUWAdd(index, step);
    index->addIncoming(next, builder.GetInsertBlock());
    BasicBlock* after = new_block(builder, "endfor");
    builder.CreateCondBr(builder.CreateICmpULT(next, end), header, after);
    builder.SetInsertPoint(after);
  });
}

AllocaInst* emit_variable(IRBuilderBase& builder, Type* type, const Twine& name) {
  BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, nullptr, name);
}

AllocaInst* emit_bytes(IRBuilderBase& builder, std::uint64_t size, Align alignment,
                       const Twine& name) {
  AllocaInst* bytes = emit_variable(builder, ArrayType::get(builder.getInt8Ty(), size), name);
  bytes->setAlignment(alignment);
  return bytes;
}

} // namespace cliffless
