#include "compiler/checks/check_builder.hpp"

#include "compiler/analysis/named_calls.hpp"
#include "compiler/interface/source_marks.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless::check {
namespace {

std::vector<std::string> user_source_lines(const Instruction& instruction) {
  std::vector<std::string> places;
  for (const DILocation* at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
    if (at->getLine() != 0 && !is_in_library(*at->getScope()))
      places.push_back((at->getFilename() + ":" + Twine(at->getLine())).str());
  return places;
}

} // namespace

CheckBuilder::CheckBuilder(Function& entry, std::vector<Site>& sites)
    : IRBuilder<>(entry.getContext()), entry(entry), sites_(sites) {
  BasicBlock& first = entry.getEntryBlock();
  for (Instruction& instruction : make_early_inc_range(first))
    if (isa<AllocaInst>(instruction)) instruction.moveBefore(first.begin());
  first.splitBasicBlock(first.getFirstNonPHIOrDbgOrAlloca());
  start_ = first.getTerminator();
  move_to_start();

  Argument* header = entry.getArg(0);
  closure = CreatePtrAdd(header, getInt64(sizeof(ClosureHeader)));
  header->replaceUsesWithIf(closure, [&](Use& use) { return use.getUser() != closure; });
  const auto read = [&](Type* type, std::size_t offset) {
    return CreateLoad(type, CreatePtrAdd(header, getInt64(offset)));
  };
  context = read(getPtrTy(), offsetof(ClosureHeader, context));
  closure_bytes = read(getInt64Ty(), offsetof(ClosureHeader, closure_bytes));
  local_bytes = read(getInt64Ty(), offsetof(ClosureHeader, local_bytes));
  item_ = entry.getName() == "cliffless.item"
              ? linear_id("__cliffless_global_id", "__cliffless_global_range")
              : getInt64(no_item);
}

void CheckBuilder::move_into_rare_branch(Value* condition, Instruction& where) {
  SetInsertPoint(SplitBlockAndInsertIfThen(condition, where.getIterator(), /*Unreachable=*/false,
                                           MDBuilder(getContext()).createUnlikelyBranchWeights()));
}

CallInst* CheckBuilder::call(StringRef name, Type* result, ArrayRef<Value*> operands) {
  CallInst* added = emit_call(*this, name, result, operands);
  added->getCalledFunction()->setDoesNotThrow();
  added->getCalledFunction()->setWillReturn();
  return added;
}

Value* CheckBuilder::linear_id(StringRef id, StringRef range) {
  Value* linear = getInt64(0);
  for (const unsigned axis : {2, 1, 0}) {
    Value* earlier = CreateMul(linear, call(range, getInt64Ty(), getInt32(axis)));
    linear = CreateAdd(earlier, call(id, getInt64Ty(), getInt32(axis)));
  }
  return linear;
}

CallInst* CheckBuilder::report(StringRef function, Type* result, Site site,
                               const Instruction& where, ArrayRef<Value*> details) {
  SmallVector<Value*> operands{context, getInt64(sites_.size()), item_};
  for (Value* detail : details) operands.push_back(CreateZExt(detail, getInt64Ty()));
  site.places = user_source_lines(where);
  sites_.push_back(std::move(site));
  CallInst* added = call(function, result, operands);
  added->getCalledFunction()->setOnlyAccessesInaccessibleMemory();
  return added;
}

} // namespace cliffless::check
