// Calls of functions that are known by their names, such as those of cliffless/intrinsics.hpp.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace cliffless {

/// Null unless the value is a call of that function.
inline llvm::CallInst* as_call_of(llvm::Value* value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call && call->getCalledOperand()->getName() == name ? call : nullptr;
}

inline std::uint64_t constant_operand(const llvm::CallInst& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

/// Declares the function if need be.
inline llvm::CallInst* emit_call(llvm::IRBuilderBase& builder, llvm::StringRef name,
                                 llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands = {}) {
  const auto types = map_to_vector(operands, [](llvm::Value* value) { return value->getType(); });
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), operands);
}

} // namespace cliffless
