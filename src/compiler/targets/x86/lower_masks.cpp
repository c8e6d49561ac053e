// Keeps masks in the form that a CPU without mask registers computes with.
//
//   m = phi <16 x i1>;  select m, a, b     =>     two phis of <8 x i32>, and a blend for each
//
// Left alone, LLVM packs a mask into bytes whenever it leaves a block and unpacks it at each use,
// which can double a divergent loop. This runs last, because InstCombine would undo it.
#include "compiler/targets/x86/lowering.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::x86 {
namespace {

bool is_conversion_to_words(const User& user) {
  return isa<SExtInst, ZExtInst, SIToFPInst, UIToFPInst>(user) &&
         user.getType()->getScalarSizeInBits() >= 32;
}

class MaskLowering {
public:
  MaskLowering(Function& function, unsigned lanes, unsigned native)
      : function_(function), b_(function.getContext()), lanes_(lanes), native_(native),
        part_type_(FixedVectorType::get(b_.getInt32Ty(), native)) {}

  bool is_mask(const Value& value) const {
    const auto* type = dyn_cast<FixedVectorType>(value.getType());
    return type && type->getElementType()->isIntegerTy(1) && type->getNumElements() == lanes_;
  }

  void run() {
    SmallVector<Instruction*> masks;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
      for (Instruction& instruction : *block)
        if (is_mask(instruction)) masks.push_back(&instruction);
    SmallVector<Use*> uses;
    for (Instruction* mask : masks)
      for (Use& use : mask->uses())
        if (!is_logic(*cast<Instruction>(use.getUser()))) uses.push_back(&use);

    for (Instruction* mask : masks) {
      b_.SetInsertPoint(isa<PHINode>(mask) ? mask->getIterator() : std::next(mask->getIterator()));
      for (unsigned part = 0; part < lanes_ / native_; ++part) {
        Value* lowered = lower(*mask, part);
        parts_[{mask, part}] = lowered;
      }
    }
    for (Instruction* mask : masks)
      if (auto* phi = dyn_cast<PHINode>(mask)) connect(*phi);
    for (Use* use : uses) rewrite(*use);
    for (Instruction* mask : masks)
      if (isa<PHINode>(mask)) mask->replaceAllUsesWith(PoisonValue::get(mask->getType()));
    erase_dead_code(function_);
  }

private:
  bool is_logic(const Instruction& instruction) const {
    return is_mask(instruction) &&
           (isa<PHINode, SelectInst, FreezeInst>(instruction) || instruction.isBitwiseLogicOp());
  }

  Value* slice(Value* vector, unsigned part) {
    if (lanes_ == native_) return vector;
    return b_.CreateShuffleVector(vector, createSequentialMask(part * native_, native_, 0));
  }

  /// All ones or all zeros in each lane.
  Value* part_of(Value* mask, unsigned part) {
    if (Value* known = parts_.lookup({mask, part})) return known;
    return b_.CreateSExt(slice(mask, part), part_type_);
  }

  Value* lower(Instruction& mask, unsigned part) {
    const auto operand = [&](unsigned index) { return part_of(mask.getOperand(index), part); };
    if (isa<PHINode>(mask)) return b_.CreatePHI(part_type_, mask.getNumOperands());
    if (isa<FreezeInst>(mask)) return operand(0);
    if (mask.isBitwiseLogicOp())
      return b_.CreateBinOp(cast<BinaryOperator>(mask).getOpcode(), operand(0), operand(1));
    if (auto* select = dyn_cast<SelectInst>(&mask)) {
      // No pass that could exploit poison runs after this one.
      if (!is_mask(*select->getCondition()))
        return b_.CreateSelect(select->getCondition(), operand(1), operand(2));
      if (match(select->getFalseValue(), m_Zero())) return b_.CreateAnd(operand(0), operand(1));
      if (match(select->getTrueValue(), m_AllOnes())) return b_.CreateOr(operand(0), operand(2));
      return b_.CreateSelect(b_.CreateIsNeg(operand(0)), operand(1), operand(2));
    }
    auto* comparison = dyn_cast<CmpInst>(&mask);
    if (!comparison || mask.getOperand(0)->getType()->getScalarSizeInBits() < 32)
      return part_of(&mask, part);
    Value* left = slice(mask.getOperand(0), part);
    return b_.CreateSExt(
        b_.CreateCmp(comparison->getPredicate(), left, slice(mask.getOperand(1), part)),
        part_type_);
  }

  void connect(PHINode& phi) {
    for (unsigned part = 0; part < lanes_ / native_; ++part)
      for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
        b_.SetInsertPoint(block->getTerminator());
        cast<PHINode>(parts_[{&phi, part}])->addIncoming(part_of(value, part), block);
      }
  }

  Value* join(function_ref<Value*(unsigned)> part) {
    const SmallVector<Value*> parts(map_range(seq(lanes_ / native_), part));
    return parts.size() == 1 ? parts[0] : concatenateVectors(b_, parts);
  }

  /// The lanes of one register that are set in any part, or in all.
  Value* folded_bits(Value* mask, Instruction::BinaryOps opcode) {
    Value* folded = part_of(mask, 0);
    for (unsigned part = 1; part < lanes_ / native_; ++part)
      folded = b_.CreateBinOp(opcode, folded, part_of(mask, part));
    return b_.CreateBitCast(b_.CreateIsNeg(folded), b_.getIntNTy(native_));
  }

  void rewrite(Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    Value* mask = use.get();
    b_.SetInsertPoint(user);
    const auto is_set = [&](unsigned part) { return b_.CreateIsNeg(part_of(mask, part)); };
    if (isa<SelectInst>(user))
      return user->replaceAllUsesWith(join([&](unsigned part) {
        return b_.CreateSelect(is_set(part), slice(user->getOperand(1), part),
                               slice(user->getOperand(2), part));
      }));

    if (is_conversion_to_words(*user))
      return user->replaceAllUsesWith(join([&](unsigned part) {
        Type* type = part_type_->getWithNewType(user->getType()->getScalarType());
        Value* ones = part_of(mask, part);
        if (isa<ZExtInst, UIToFPInst>(user)) ones = b_.CreateNeg(ones);
        return type->isIntOrIntVectorTy() ? b_.CreateSExt(ones, type) : b_.CreateSIToFP(ones, type);
      }));

    if (isa<BitCastInst>(user))
      for (User* reader : make_early_inc_range(user->users())) {
        auto* test = dyn_cast<ICmpInst>(reader);
        const bool asks_any = test && match(test->getOperand(1), m_Zero());
        if (!test || !test->isEquality() || (!asks_any && !match(test->getOperand(1), m_AllOnes())))
          continue;
        b_.SetInsertPoint(test);
        Value* bits = folded_bits(mask, asks_any ? Instruction::Or : Instruction::And);
        test->replaceAllUsesWith(
            b_.CreateICmp(test->getPredicate(), bits,
                          ConstantInt::getSigned(bits->getType(), asks_any ? 0 : -1)));
      }
    b_.SetInsertPoint(user);
    use.set(join(is_set));
  }

  Function& function_;
  IRBuilder<> b_;
  unsigned lanes_, native_;
  Type* part_type_;
  DenseMap<std::pair<Value*, unsigned>, Value*> parts_;
};

} // namespace

void lower_masks(Kernel& kernel) {
  const unsigned native = kernel.target.vector_bytes / 4;
  if (kernel.target.has_mask_registers || kernel.lanes < native) return;
  Function& run = *kernel.module.getFunction("cliffless_run");
  MaskLowering lowering(run, kernel.lanes, native);
  // The masks of narrow elements are best left narrow.
  const bool would_be_packed = any_of(instructions(run), [&](Instruction& instruction) {
    return lowering.is_mask(instruction) &&
           (isa<PHINode>(instruction) ||
            (isa<CmpInst>(instruction) &&
             instruction.getOperand(0)->getType()->getScalarSizeInBits() >= 32 &&
             (instruction.isUsedOutsideOfBlock(instruction.getParent()) ||
              any_of(instruction.users(),
                     [](const User* user) { return is_conversion_to_words(*user); }))));
  });
  if (would_be_packed) lowering.run();
}

} // namespace cliffless::x86
