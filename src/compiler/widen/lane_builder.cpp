#include "compiler/widen/lane_builder.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace cliffless {
namespace {

bool is_compound(const Type* type) { return type->isAggregateType() || type->isVectorTy(); }

unsigned member_count(Type* type) {
  if (auto* vector = dyn_cast<FixedVectorType>(type)) return vector->getNumElements();
  return type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
}

Type* member_type(Type* type, unsigned index) {
  return type->getContainedType(type->isStructTy() ? index : 0);
}

} // namespace

LaneBuilder::LaneBuilder(Function& wide, const LaneShapes& shapes, const Target& target)
    : IRBuilder<>(BasicBlock::Create(wide.getContext(), "entry", &wide)), shapes(shapes),
      target(target), lanes(shapes.lanes()),
      mask(Constant::getAllOnesValue(wide_type(getInt1Ty()))) {}

bool LaneBuilder::all_active() const {
  return PatternMatch::match(mask, PatternMatch::m_AllOnes());
}

Value* LaneBuilder::bits_of(Value* lane_mask) { return CreateBitCast(lane_mask, getIntNTy(lanes)); }

Value* LaneBuilder::any_of_lanes(Value* lane_mask) { return CreateIsNotNull(bits_of(lane_mask)); }

/// The lane at the other end counts as active. LLVM may move the count, and the extraction of that
/// lane, above the test for an empty mask, and x86 would then load from an undefined place.
Value* LaneBuilder::inactive_lanes(Intrinsic::ID at_one_end) {
  if (all_active()) return getInt32(0);
  const unsigned other_end = at_one_end == Intrinsic::cttz ? lanes - 1 : 0;
  Value* bits = CreateOr(bits_of(mask), APInt::getOneBitSet(lanes, other_end));
  return CreateZExtOrTrunc(CreateBinaryIntrinsic(at_one_end, bits, getTrue()), getInt32Ty());
}

Value* LaneBuilder::first_active_lane() { return inactive_lanes(Intrinsic::cttz); }

Value* LaneBuilder::last_active_lane() {
  return CreateSub(getInt32(lanes - 1), inactive_lanes(Intrinsic::ctlz));
}

Value* LaneBuilder::first(Value* scalar) const {
  if (!isa<Instruction, Argument>(scalar)) return scalar;
  assert(values_.contains(scalar) && "definitions are widened before their uses");
  return values_.lookup(scalar);
}

Value* LaneBuilder::wide(Value* scalar) {
  const Shape shape = shapes[scalar];
  if (!shape.is_regular()) return first(scalar);
  if (shape.is_uniform()) return splat(first(scalar));
  if (scalar->getType()->isPointerTy())
    return CreatePtrAdd(first(scalar), steps(getInt64Ty(), *shape.stride));
  return CreateAdd(splat(first(scalar)), steps(scalar->getType(), *shape.stride));
}

Value* LaneBuilder::wide_unless_uniform(Value* scalar) {
  return shapes[scalar].is_uniform() ? first(scalar) : wide(scalar);
}

Value* LaneBuilder::in_lane(Value* scalar, Value* lane) {
  const Shape shape = shapes[scalar];
  if (!shape.is_regular()) return extract_lane(first(scalar), scalar->getType(), lane);
  if (shape.is_uniform()) return first(scalar);
  Value* offset = CreateMul(CreateZExt(lane, getInt64Ty()), getInt64(*shape.stride));
  if (scalar->getType()->isPointerTy()) return CreatePtrAdd(first(scalar), offset);
  return CreateAdd(first(scalar), CreateTrunc(offset, scalar->getType()));
}

Type* LaneBuilder::wide_type(Type* scalar) const {
  if (!is_compound(scalar)) return FixedVectorType::get(scalar, lanes);
  if (!scalar->isStructTy())
    return ArrayType::get(wide_type(member_type(scalar, 0)), member_count(scalar));
  return StructType::get(scalar->getContext(), map_to_vector(scalar->subtypes(), [&](Type* type) {
                           return wide_type(type);
                         }));
}

Constant* LaneBuilder::steps(Type* element, std::int64_t stride) const {
  SmallVector<Constant*> offsets;
  for (std::uint64_t lane = 0; lane < lanes; ++lane)
    offsets.push_back(ConstantInt::get(
        element, APInt(64, lane * stride).sextOrTrunc(element->getIntegerBitWidth())));
  return ConstantVector::get(offsets);
}

Value* LaneBuilder::member(Value* scalar, unsigned index) {
  return scalar->getType()->isVectorTy() ? CreateExtractElement(scalar, index)
                                         : CreateExtractValue(scalar, index);
}

Value* LaneBuilder::assemble(Type* type, function_ref<Value*(unsigned)> member) {
  Value* whole = PoisonValue::get(type);
  for (unsigned index = 0; index < member_count(type); ++index)
    whole = type->isVectorTy() ? CreateInsertElement(whole, member(index), index)
                               : CreateInsertValue(whole, member(index), index);
  return whole;
}

Value* LaneBuilder::splat(Value* scalar) {
  if (!is_compound(scalar->getType())) return CreateVectorSplat(lanes, scalar);
  return assemble(wide_type(scalar->getType()),
                  [&](unsigned index) { return splat(member(scalar, index)); });
}

Value* LaneBuilder::extract_lane(Value* wide, Type* scalar, Value* lane) {
  if (!is_compound(scalar)) return CreateExtractElement(wide, lane);
  return assemble(scalar, [&](unsigned index) {
    return extract_lane(member(wide, index), member_type(scalar, index), lane);
  });
}

Value* LaneBuilder::insert_lane(Value* wide, Value* scalar, Value* lane) {
  if (!is_compound(scalar->getType())) return CreateInsertElement(wide, scalar, lane);
  return assemble(wide->getType(), [&](unsigned index) {
    return insert_lane(member(wide, index), member(scalar, index), lane);
  });
}

CallInst* LaneBuilder::load_lanes(Type* type, Value* address, Align alignment, Value* lanes) {
  Value* zeros = Constant::getNullValue(type);
  return address->getType()->isVectorTy()
             ? CreateMaskedGather(type, address, alignment, lanes, zeros)
             : CreateMaskedLoad(type, address, alignment, lanes, zeros);
}

Value* LaneBuilder::blend(Value* condition, Value* if_true, Value* if_false) {
  if (const auto* known = dyn_cast<Constant>(condition); known && known->isAllOnesValue())
    return if_true;
  if (!if_true->getType()->isAggregateType()) return CreateSelect(condition, if_true, if_false);
  return assemble(if_true->getType(), [&](unsigned index) {
    return blend(condition, member(if_true, index), member(if_false, index));
  });
}

Value* LaneBuilder::choose(Value* condition, ValueEmitter then, ValueEmitter otherwise, Odds odds) {
  SmallVector<std::pair<Value*, BasicBlock*>, 2> results;
  const auto run = [&](ValueEmitter emit) {
    Value* result = emit();
    results.emplace_back(result, GetInsertBlock());
  };
  emit_if(*this, condition, [&] { run(then); }, [&] { run(otherwise); }, odds);
  if (results.size() == 1) return results[0].first;
  if (!results[0].first || results[0].first->getType()->isVoidTy()) return nullptr;
  PHINode* result = CreatePHI(results[0].first->getType(), 2);
  for (auto [value, block] : results) result->addIncoming(value, block);
  return result;
}

Value* LaneBuilder::if_all_active(ValueEmitter all, ValueEmitter some) {
  return all_active() ? all() : choose(CreateIsNull(CreateNot(bits_of(mask))), all, some);
}

Value* LaneBuilder::for_all_lanes(Type* result, LaneEmitter emit) {
  Value* results = result->isVoidTy() ? nullptr : PoisonValue::get(wide_type(result));
  for (unsigned lane = 0; lane < lanes; ++lane) {
    Value* value = emit(getInt32(lane));
    if (results) results = insert_lane(results, value, getInt32(lane));
  }
  return results;
}

/// A thread of a GPU cannot index its registers, but has a predicate on every instruction.
Value* LaneBuilder::for_each_lane_if_active(Type* result, LaneEmitter emit) {
  return for_all_lanes(result, [&](Value* lane) {
    return choose(
        CreateExtractElement(mask, lane),
        [&] {
          Value* value = emit(lane);
          return result->isVoidTy() ? nullptr : value;
        },
        [&] { return result->isVoidTy() ? nullptr : Constant::getNullValue(result); });
  });
}

Value* LaneBuilder::for_active_lanes(Type* result, LaneEmitter emit) {
  if (!target.has_vector_lanes) return for_each_lane_if_active(result, emit);
  Value* all_bits = CreateZExt(bits_of(mask), getInt64Ty());
  BasicBlock* before = GetInsertBlock();
  BasicBlock* header = new_block(*this, "lane");
  CreateBr(header);
  SetInsertPoint(header);
  PHINode* bits = CreatePHI(getInt64Ty(), 2);
  PHINode* earlier = result->isVoidTy() ? nullptr : CreatePHI(wide_type(result), 2);

  Value* lane = CreateTrunc(CreateBinaryIntrinsic(Intrinsic::cttz, bits, getTrue()), getInt32Ty());
  Value* value = emit(lane);
  Value* results = earlier ? insert_lane(earlier, value, lane) : nullptr;
  Value* rest = CreateAnd(bits, CreateSub(bits, getInt64(1)));

  bits->addIncoming(all_bits, before);
  bits->addIncoming(rest, GetInsertBlock());
  if (earlier) {
    earlier->addIncoming(Constant::getNullValue(earlier->getType()), before);
    earlier->addIncoming(results, GetInsertBlock());
  }
  BasicBlock* after = new_block(*this, "endlane");
  CreateCondBr(CreateIsNotNull(rest), header, after);
  SetInsertPoint(after);
  return results;
}

Instruction* LaneBuilder::copy_with(Instruction& instruction,
                                    function_ref<Value*(Value*)> operand) {
  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) use.set(operand(use));
  // What touches no memory may also run for inactive lanes, whose values may be poison.
  if (isa<CallInst>(copy) && !copy->mayReadOrWriteMemory()) copy->dropUBImplyingAttrsAndMetadata();
  return Insert(copy, instruction.getName());
}

Value* LaneBuilder::replicate(Instruction& instruction) {
  const auto emit = [&](Value* lane) {
    return copy_with(instruction, [&](Value* operand) { return in_lane(operand, lane); });
  };
  Type* result = instruction.use_empty() ? getVoidTy() : instruction.getType();
  if (all_active() ||
      isSafeToSpeculativelyExecute(&instruction, nullptr, nullptr, nullptr, nullptr, false))
    return for_all_lanes(result, emit);
  return for_active_lanes(result, emit);
}

} // namespace cliffless
