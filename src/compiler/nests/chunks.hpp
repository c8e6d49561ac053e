#pragma once

#include "compiler/nests/counted_loop.hpp"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace cliffless {

/// A copy of an innermost loop that runs its rounds in whole chunks. The loop itself runs the rest.
///
///   if (some chunk) { before;  for (first...) { begin;  for (offset...) copy;  end }  after }
struct Chunks {
  /// The loop must have one exit, at its latch.
  Chunks(const CountedLoop& counted, std::uint64_t length);

  llvm::Instruction& copy_of(const llvm::Instruction& original) const {
    return llvm::cast<llvm::Instruction>(*copies_.lookup(&original));
  }

  /// Where to insert.
  llvm::Instruction *before, *begin, *end, *after;
  /// The number of a chunk's first round, that of a round in its chunk, and the last chunk's first.
  llvm::PHINode *first, *offset;
  llvm::Value* last_first;
  /// Of the loop over `offset`.
  llvm::BranchInst* latch;

private:
  llvm::ValueToValueMapTy copies_;
};

/// The headers of the innermost loops, which stay valid while others of them change.
llvm::SmallVector<llvm::BasicBlock*> innermost_headers(llvm::Function& function);

/// Makes a load or store use a staged copy of its element.
void redirect(llvm::Instruction& access, llvm::Value* address);

} // namespace cliffless
