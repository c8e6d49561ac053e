// The wide form of each instruction that is neither control flow nor a memory access.
#include "compiler/math/math.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

bool has_scalar_types(const Instruction& instruction) {
  const auto is_scalar = [](const Value* value) {
    return VectorType::isValidElementType(value->getType());
  };
  return is_scalar(&instruction) && all_of(instruction.operand_values(), is_scalar);
}

/// What depends on the lane alone must be a constant at once, for a shuffle to have a pattern.
Value* folded(Instruction* instruction) {
  Constant* constant = ConstantFoldInstruction(instruction, instruction->getDataLayout());
  if (!constant) return instruction;
  instruction->eraseFromParent();
  return constant;
}

/// The other lanes are derived from this result, so it must not be poison. It may be if lane 0 is
/// inactive, and also if that lane goes on without using it.
Value* for_first_lane(LaneBuilder& b, Instruction& instruction) {
  if (Type* type = instruction.getType();
      type->isIntegerTy() && b.shapes[&instruction].is_strided() &&
      b.shapes[&instruction].zero_bits >= type->getIntegerBitWidth())
    return Constant::getNullValue(type);
  const bool is_of_lane = any_of(instruction.operands(),
                                 [&](Value* operand) { return !b.shapes[operand].is_uniform(); });
  if (is_of_lane && instruction.getOpcode() == Instruction::Or)
    return b.CreateAdd(b.first(instruction.getOperand(0)), b.first(instruction.getOperand(1)));
  Instruction* copy = b.copy_with(instruction, [&](Value* operand) { return b.first(operand); });
  if (is_of_lane && !(b.all_active() && programUndefinedIfPoison(&instruction)))
    copy->dropPoisonGeneratingAnnotations();
  if (is_marked_regular(instruction)) copy->dropUnknownNonDebugMetadata();
  return is_of_lane ? folded(copy) : copy;
}

Value* widen_group_operation(LaneBuilder& b, CallInst& call, GroupOperation operation) {
  switch (operation) {
  case GroupOperation::barrier: return b.Insert(call.clone());
  case GroupOperation::sub_group_barrier: return nullptr;
  case GroupOperation::ballot:
    return b.CreateZExt(b.bits_of(b.CreateLogicalAnd(b.mask, b.wide(call.getArgOperand(0)))),
                        call.getType());
  case GroupOperation::shuffle: break;
  }
  if (b.shapes[call.getArgOperand(0)].is_uniform()) return b.first(call.getArgOperand(0));
  Value* values = b.wide(call.getArgOperand(0));
  if (!b.all_active()) values = b.CreateFreeze(values);
  Value* source = call.getArgOperand(1);
  const auto from = [&](Value* lane) {
    return b.CreateExtractElement(values, b.CreateAnd(lane, b.lanes - 1));
  };
  if (b.shapes[source].is_uniform()) return from(b.first(source));
  Value* lanes = b.CreateAnd(b.wide(source), b.lanes - 1);
  if (auto* pattern = dyn_cast<Constant>(lanes))
    return b.CreateShuffleVector(values, PoisonValue::get(values->getType()), pattern);
  lanes = b.CreateAnd(b.CreateFreeze(lanes), b.lanes - 1);
  AllocaInst* table = emit_variable(b, values->getType(), "shuffled");
  b.CreateStore(values, table);
  if (b.target.fast_gather)
    return b.load_lanes(values->getType(), b.CreateGEP(call.getType(), table, lanes), Align(4),
                        b.mask);
  return b.for_all_lanes(call.getType(), [&](Value* lane) {
    return b.CreateLoad(call.getType(),
                        b.CreateGEP(call.getType(), table, b.CreateExtractElement(lanes, lane)));
  });
}

Value* widen_call(LaneBuilder& b, CallInst& call) {
  Function* callee = call.getCalledFunction();
  const Intrinsic::ID id = call.getIntrinsicID();
  if (id == Intrinsic::prefetch) return widen_prefetch(b, call);
  const bool is_math = b.widens_math && is_math_function(*callee);
  const auto is_vector = [](const Use& operand) { return operand->getType()->isVectorTy(); };
  if ((!is_math && !isTriviallyVectorizable(id)) || any_of(call.args(), is_vector))
    return b.replicate(call);

  SmallVector<Value*> operands;
  for (auto [index, operand] : enumerate(call.args())) {
    const bool stays_scalar = !is_math && isVectorIntrinsicWithScalarOpAtArg(id, index, nullptr);
    if (stays_scalar && !b.shapes[operand].is_uniform()) return b.replicate(call);
    operands.push_back(stays_scalar ? b.first(operand) : b.wide(operand));
  }
  if (is_math) return b.CreateCall(widened_math_function(*callee, b.lanes), operands);
  return b.CreateIntrinsic(b.wide_type(call.getType()), id, operands);
}

/// Compares a 64-bit index with a bound by their distance, in half the registers. Null if the lanes
/// may wrap.
Value* compare_by_distance(LaneBuilder& b, ICmpInst& comparison) {
  Value* index = comparison.getOperand(0);
  Value* bound = comparison.getOperand(1);
  CmpInst::Predicate predicate = comparison.getPredicate();
  if (b.shapes[index].is_uniform()) {
    std::swap(index, bound);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  if (!index->getType()->isIntegerTy(64) || !b.shapes[bound].is_uniform() ||
      !b.shapes.is_within_block(b.shapes[index], 30))
    return nullptr;
  Value* first = b.first(index);
  Value* is_past = b.CreateICmp(comparison.isSigned() ? CmpInst::ICMP_SGT : CmpInst::ICMP_UGT,
                                first, b.first(bound));
  Value* ahead = b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateSub(b.first(bound), first),
                                         b.getInt64(INT32_MAX));
  Value* distance = b.CreateSelect(is_past, b.getInt32(-1), b.CreateTrunc(ahead, b.getInt32Ty()));
  return b.CreateICmp(ICmpInst::getSignedPredicate(predicate),
                      b.steps(b.getInt32Ty(), *b.shapes[index].stride),
                      b.CreateVectorSplat(b.lanes, distance));
}

bool is_unpredictable(const LaneBuilder& b, const SelectInst& choice) {
  return b.target.has_vector_lanes && choice.hasMetadata(LLVMContext::MD_unpredictable) &&
         b.shapes[choice.getCondition()].is_uniform();
}

/// A choice of vectors by a scalar would become a branch. And only the operation that gives the
/// value for true can take over the mask.
Value* choose_by_mask(LaneBuilder& b, SelectInst& choice) {
  Value *condition = b.first(choice.getCondition()), *if_true = choice.getTrueValue(),
        *if_false = choice.getFalseValue();
  if (isa<PHINode>(if_true)) {
    std::swap(if_true, if_false);
    condition = b.CreateNot(condition);
  }
  return b.CreateSelect(b.CreateVectorSplat(b.lanes, condition), b.wide(if_true), b.wide(if_false));
}

Value* widen_varying(LaneBuilder& b, Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return can_transpose(b, *load) ? load_transposed(b, *load) : widen_load(b, *load);
  if (auto* call = dyn_cast<CallInst>(&instruction)) return widen_call(b, *call);
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return widen_atomic_update(b, *update);
  if (auto* comparison = dyn_cast<ICmpInst>(&instruction))
    if (Value* narrow = compare_by_distance(b, *comparison)) return narrow;
  const auto operand = [&](unsigned index) { return b.wide(instruction.getOperand(index)); };
  if (auto* member = dyn_cast<ExtractValueInst>(&instruction))
    return b.CreateExtractValue(operand(0), member->getIndices());
  if (isa<ExtractElementInst, InsertElementInst>(instruction))
    if (const auto* place = dyn_cast<ConstantInt>(instruction.operands().end()[-1]);
        place && place->getValue().ult(
                     cast<FixedVectorType>(instruction.getOperand(0)->getType())->getNumElements()))
      return isa<ExtractElementInst>(instruction)
                 ? b.CreateExtractValue(operand(0), place->getZExtValue())
                 : b.CreateInsertValue(operand(0), operand(1), place->getZExtValue());
  if (!has_scalar_types(instruction) || instruction.mayReadOrWriteMemory())
    return b.replicate(instruction);

  if (instruction.isIntDivRem()) return widen_division(b, cast<BinaryOperator>(instruction));
  if (auto* choice = dyn_cast<SelectInst>(&instruction); choice && is_unpredictable(b, *choice))
    return choose_by_mask(b, *choice);
  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) {
    const bool may_be_scalar =
        isa<GetElementPtrInst>(copy) || (isa<SelectInst>(copy) && use.getOperandNo() == 0);
    use.set(may_be_scalar ? b.wide_unless_uniform(use) : b.wide(use));
  }
  copy->mutateType(b.wide_type(instruction.getType()));
  return folded(b.Insert(copy, instruction.getName()));
}

Value* widen_instruction(LaneBuilder& b, Instruction& instruction) {
  if (auto* call = dyn_cast<IntrinsicInst>(&instruction);
      call && call->isAssumeLikeIntrinsic() && call->use_empty())
    return nullptr;
  if (const std::optional<GroupOperation> operation = group_operation(instruction))
    return widen_group_operation(b, cast<CallInst>(instruction), *operation);
  if (b.shapes[&instruction].is_regular()) return for_first_lane(b, instruction);
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    (can_transpose(b, *store) ? store_transposed : widen_store)(b, *store);
    return nullptr;
  }
  const IRBuilderBase::FastMathFlagGuard restore(b);
  if (isa<FPMathOperator>(instruction)) b.setFastMathFlags(instruction.getFastMathFlags());
  return widen_varying(b, instruction);
}

} // namespace

void widen_instructions(LaneBuilder& b, BasicBlock& block) {
  SmallVector<RecordAccesses> records;
  if (b.target.has_vector_lanes) records = find_record_accesses(b, block);
  for (Instruction& instruction :
       make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
    const auto* record = find_if(
        records, [&](const RecordAccesses& one) { return is_contained(one.fields, &instruction); });
    if (record == records.end())
      b.define(instruction, widen_instruction(b, instruction));
    else if (record->place() == &instruction)
      widen_record_accesses(b, *record);
  }
}

} // namespace cliffless
