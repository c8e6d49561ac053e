// Structured control flow for an IRBuilder that stands at the end of an open block.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cliffless {

using Emitter = llvm::function_ref<void()>;

/// New blocks go to the end of the function, so their numbers rise in the order of their creation.
llvm::BasicBlock* new_block(llvm::IRBuilderBase& builder, const llvm::Twine& name);

enum class Odds : bool { even, likely };

void emit_if(llvm::IRBuilderBase& builder, llvm::Value* condition, Emitter then,
             Emitter otherwise = nullptr, Odds odds = Odds::even);

/// for (i = begin; i < end; i += step) body(i), unsigned and without overflow.
void emit_for(llvm::IRBuilderBase& builder, llvm::Value* begin, llvm::Value* end, llvm::Value* step,
              llvm::function_ref<void(llvm::Value*)> body);

/// Memory in the function's frame.
llvm::AllocaInst* emit_variable(llvm::IRBuilderBase& builder, llvm::Type* type,
                                const llvm::Twine& name);
llvm::AllocaInst* emit_bytes(llvm::IRBuilderBase& builder, std::uint64_t size,
                             llvm::Align alignment, const llvm::Twine& name);

} // namespace cliffless
