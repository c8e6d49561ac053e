// Where a function accesses memory.
#pragma once

#include <llvm/IR/Function.h>

namespace cliffless {

/// One access through a pointer operand of an instruction.
struct PointerOperand {
  llvm::Instruction* instruction;
  llvm::Value* address;
  bool reads, writes;
};

/// Every operand through which the function may read or write memory, those of calls included.
llvm::SmallVector<PointerOperand> pointer_operands(llvm::Function& function);

/// All that a pointer may be derived from, however far back that is.
llvm::SmallVector<const llvm::Value*> underlying_objects(const llvm::Value* pointer);
/// Whether an underlying object is where a pointer began, and not a step that hides its origin.
bool is_known_object(const llvm::Value* object);

/// The type that a load, a store or an atomic operation moves. Null for other instructions.
llvm::Type* accessed_type(const llvm::Instruction& instruction);

/// Whether the value plainly moves in steps of one, as an id or an index from memory does.
bool has_unit_steps(const llvm::Value* value, unsigned depth = 0);

inline std::uint64_t magnitude(std::uint64_t factor) {
  return static_cast<std::int64_t>(factor) < 0 ? -factor : factor;
}

} // namespace cliffless
