// Decides once which multiply-adds are fused, so that every variant of a kernel rounds alike.
//
//   t = a * b;  r = t - c     =>     r = fmuladd(a, b, -c)
//
// As in nvcc this works across statements. A product that is also needed by itself stays apart, and
// so do the operations of a function that forbids contraction, wherever it is inlined.
#include "compiler/prepare/prepare.hpp"

#include "compiler/interface/source_marks.hpp"
#include "compiler/ir/multiply_adds.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Functions that return their argument, and hide from LLVM where it came from.
constexpr StringRef rounded_prefix = "cliffless.rounded.";

bool is_sum(const Value* value) {
  const auto* sum = dyn_cast<BinaryOperator>(value);
  return sum && (sum->getOpcode() == Instruction::FAdd || sum->getOpcode() == Instruction::FSub);
}

BinaryOperator* fusable_product(Value* value) {
  auto* product = dyn_cast<BinaryOperator>(value);
  const bool fusable =
      product && product->getOpcode() == Instruction::FMul && all_of(product->users(), is_sum);
  return fusable ? product : nullptr;
}

void fuse(Instruction& sum, unsigned side) {
  IRBuilder<> builder(&sum);
  auto* product = cast<BinaryOperator>(sum.getOperand(side));
  builder.setFastMathFlags(sum.getFastMathFlags() & product->getFastMathFlags());
  Value* factor = product->getOperand(0);
  Value* addend = sum.getOperand(1 - side);
  if (sum.getOpcode() == Instruction::FSub) {
    Value*& subtracted = side == 0 ? addend : factor;
    subtracted = builder.CreateFNeg(subtracted);
  }
  sum.replaceAllUsesWith(builder.CreateIntrinsic(Intrinsic::fmuladd, sum.getType(),
                                                 {factor, product->getOperand(1), addend}));
  sum.eraseFromParent();
}

/// The operators of sycl::vec or std::complex do as the function that uses them.
bool forbids_contraction(const DILocation* frame) {
  for (; frame; frame = frame->getInlinedAt()) {
    if (has_mark(*frame->getScope(), no_contract_mark)) return true;
    if (!is_in_library(*frame->getScope())) break;
  }
  return false;
}

CallInst* rounded(Value* value, BasicBlock::iterator position) {
  Type* type = value->getType();
  std::string name = rounded_prefix.str();
  raw_string_ostream(name) << *type;
  FunctionCallee identity = position->getModule()->getOrInsertFunction(name, type, type);
  auto* declaration = cast<Function>(identity.getCallee());
  declaration->setDoesNotAccessMemory();
  declaration->setDoesNotThrow();
  declaration->setWillReturn();
  declaration->setSpeculatable();
  return CallInst::Create(identity, value, "", position);
}

void remove_roundings(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->getCalledOperand()->getName().starts_with(rounded_prefix)) continue;
    call->replaceAllUsesWith(call->getArgOperand(0));
    call->eraseFromParent();
  }
}

} // namespace

void protect_from_contraction(Function& function) {
  // In a marked function itself, Clang has fused only what it was allowed to.
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (const DILocation* line = instruction.getDebugLoc();
        is_multiply_add(instruction) && forbids_contraction(line) &&
        !has_mark(*line->getScope(), no_contract_mark))
      separate_multiply_add(instruction);

  for (Instruction& instruction : instructions(function)) {
    const bool is_product = instruction.getOpcode() == Instruction::FMul;
    if (!(is_product || is_sum(&instruction)) || !forbids_contraction(instruction.getDebugLoc()))
      continue;
    if (is_product) {
      CallInst* result = rounded(&instruction, std::next(instruction.getIterator()));
      instruction.replaceUsesWithIf(result, [&](Use& use) { return use.getUser() != result; });
    } else {
      for (Use& operand : instruction.operands())
        if (!isa<Constant>(operand)) operand = rounded(operand, instruction.getIterator());
    }
  }
}

void contract_multiply_adds(Function& function, bool allowed) {
  SmallVector<std::pair<Instruction*, unsigned>> sums;
  for (Instruction& instruction : instructions(function)) {
    if (isa<FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
    if (!allowed || !is_sum(&instruction)) continue;
    if (fusable_product(instruction.getOperand(0)))
      sums.emplace_back(&instruction, 0);
    else if (fusable_product(instruction.getOperand(1)))
      sums.emplace_back(&instruction, 1);
  }
  for (auto [sum, side] : sums) fuse(*sum, side);
  if (!allowed) separate_multiply_adds(function);
  remove_roundings(function);
  erase_dead_code(function);
}

void commit_multiply_adds(Function& function, bool has_fma) {
  if (!has_fma) return separate_multiply_adds(function);
  for (Instruction& instruction : instructions(function))
    if (is_multiply_add(instruction))
      cast<CallInst>(instruction)
          .setCalledFunction(Intrinsic::getOrInsertDeclaration(function.getParent(), Intrinsic::fma,
                                                               instruction.getType()));
}

} // namespace cliffless
