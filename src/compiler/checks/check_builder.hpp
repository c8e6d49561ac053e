#pragma once

#include "compiler/interface/check_faults.hpp"
#include "compiler/interface/checks.hpp"

#include <llvm/IR/IRBuilder.h>

namespace cliffless::check {

/// Builds what all the checks of one entry point share. Everything in it must be inlined.
class CheckBuilder : public llvm::IRBuilder<> {
public:
  /// Steps over the ClosureHeader, and reads it.
  CheckBuilder(llvm::Function& entry, std::vector<Site>& sites);

  llvm::Function& entry;
  llvm::Value* closure; ///< The program's own.
  llvm::Value *context, *closure_bytes, *local_bytes;

  /// What is built next runs before any of the kernel's own code.
  void move_to_start() { SetInsertPoint(start_); }
  /// What is built next runs just before `where`, and only if `condition` is true.
  void move_into_rare_branch(llvm::Value* condition, llvm::Instruction& where);

  /// Declares the function if need be.
  llvm::CallInst* call(llvm::StringRef name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Value*> operands = {});
  /// Counts through the work-items, given two of the intrinsics that take an axis.
  llvm::Value* linear_id(llvm::StringRef id, llvm::StringRef range);

  /// Adds a site at the line of `where`, and calls a function of builtins/library/checks.cpp.
  llvm::CallInst* report(llvm::StringRef function, llvm::Type* result, Site site,
                         const llvm::Instruction& where, llvm::ArrayRef<llvm::Value*> details);

private:
  std::vector<Site>& sites_;
  llvm::Instruction* start_;
  llvm::Value* item_;
};

void check_accesses(CheckBuilder& builder, llvm::ArrayRef<llvm::Instruction*> code);
void check_barriers(CheckBuilder& builder, llvm::ArrayRef<llvm::Instruction*> code);

} // namespace cliffless::check
