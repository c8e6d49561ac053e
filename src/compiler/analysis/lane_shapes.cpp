#include "compiler/analysis/lane_shapes.hpp"

#include "compiler/ir/item_function.hpp"
#include "compiler/ir/output.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

constexpr StringRef regular_mark = "cliffless.regular";
constexpr StringRef any_start_mark = "cliffless-any-start";
constexpr Shape varying{}, uniform{0};
/// Times the number of lanes, this is far from overflow.
constexpr std::int64_t largest_stride = 1 << 20;

unsigned width_of(const Value& value) {
  return value.getType()->isIntegerTy() ? value.getType()->getIntegerBitWidth() : 64;
}

/// What holds for both.
Shape meet(Shape a, Shape b) {
  if (!a.is_regular() || a.stride != b.stride) return varying;
  return {a.stride, std::min(a.zero_bits, b.zero_bits)};
}

Shape sum(Shape a, Shape b) {
  if (!a.is_regular() || !b.is_regular()) return varying;
  return {std::uint64_t(*a.stride) + *b.stride, std::min(a.zero_bits, b.zero_bits)};
}

Shape scaled(Shape a, std::uint64_t factor) {
  if (!a.is_regular()) return varying;
  return {*a.stride * factor, std::min(64U, a.zero_bits + countr_zero(factor))};
}

unsigned known_zero_bits(const Value& value, const DataLayout& layout) {
  if (!value.getType()->isIntOrPtrTy()) return 0;
  return std::min(64U, computeKnownBits(&value, layout).countMinTrailingZeros());
}

} // namespace

void mark_regular(Instruction& instruction) {
  instruction.setMetadata(regular_mark, MDNode::get(instruction.getContext(), {}));
}

bool is_marked_regular(const Instruction& instruction) {
  return instruction.hasMetadata(regular_mark);
}

void allow_any_start(Function& item) { item.addFnAttr(any_start_mark); }

LaneShapes::LaneShapes(Function& item, unsigned lanes, unsigned axis)
    : dominators(item), loops(dominators), lanes_(lanes) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&item)) {
    ranks_[block] = blocks_.size();
    blocks_.push_back(block);
  }
  const DataLayout& layout = item.getDataLayout();
  for (Argument& parameter : item.args())
    shapes_[&parameter] = {0, known_zero_bits(parameter, layout)};
  shapes_[argument(item, Parameter::position, axis)] = {
      1, item.hasFnAttribute(any_start_mark) ? 0 : Log2_32(lanes)};
  shapes_[argument(item, Parameter::lane)] = {1, 32};

  // Shapes start as regular as they can be and only get worse, so this ends.
  for (bool changed = true; std::exchange(changed, false);)
    for (BasicBlock* block : blocks_) {
      for (Instruction& instruction : *block) {
        Shape shape = shape_of(instruction);
        if (shape.is_regular())
          shape.stride = SignExtend64(*shape.stride, std::min(64U, width_of(instruction)));
        if (shape.is_uniform())
          shape.zero_bits = std::max(shape.zero_bits, known_zero_bits(instruction, layout));
        const auto [known, is_new] = shapes_.try_emplace(&instruction, shape);
        shape = meet(known->second, shape);
        changed |= is_new || shape != known->second;
        known->second = shape;
      }
      auto* branch = dyn_cast<BranchInst>(block->getTerminator());
      if (branch && branch->isConditional() && !(*this)[branch->getCondition()].is_uniform() &&
          divergent_branches_.insert(block).second) {
        propagate_divergence(*block);
        changed = true;
      }
    }
}

Shape LaneShapes::operator[](const Value* value) const {
  if (isa<Instruction, Argument>(value)) return shapes_.lookup(value);
  if (!isa<Constant>(value)) return uniform;
  return {0, known_zero_bits(*value, blocks_.front()->getDataLayout())};
}

/// Propagates a label along each path from a divergent branch, until the paths have reconverged. A
/// block that two labels reach is a join. If one path leaves the loop before then, the loop is
/// divergent, and its exits are in turn divergent paths in the loop around it.
void LaneShapes::propagate_divergence(BasicBlock& branch) {
  SmallVector<BasicBlock*> paths(successors(&branch));
  for (const Loop* loop = loops.getLoopFor(&branch);; loop = loop->getParentLoop()) {
    std::map<unsigned, const BasicBlock*> frontier; // Labels by rank.
    bool leaves = false;
    const auto reach = [&](const BasicBlock* to, const BasicBlock* label) {
      if (loop && !loop->contains(to)) leaves = true;
      if (loop && (!loop->contains(to) || to == loop->getHeader())) return;
      const auto [known, is_new] = frontier.try_emplace(rank(to), label);
      if (is_new || known->second == label) return;
      joins_.insert(to);
      known->second = to;
    };
    for (const BasicBlock* path : paths) reach(path, path);
    while (frontier.size() > (leaves ? 0 : 1)) {
      const auto next = frontier.extract(frontier.begin());
      for (const BasicBlock* to : successors(blocks_[next.key()]))
        if (rank(to) > next.key()) reach(to, next.mapped());
    }
    if (!leaves) return;

    divergent_loops_.insert(loop);
    paths.clear();
    loop->getUniqueExitBlocks(paths);
    joins_.insert_range(paths);
  }
}

Shape LaneShapes::shape_of_phi(PHINode& phi) const {
  if (joins_.contains(phi.getParent())) return varying;
  std::optional<Shape> shape;
  for (Value* value : phi.incoming_values()) {
    const bool is_pending = isa<Instruction>(value) && !shapes_.contains(value);
    if (is_pending || isa<UndefValue>(value)) continue;
    shape = shape ? meet(*shape, (*this)[value]) : (*this)[value];
  }
  return shape.value_or(uniform);
}

Shape LaneShapes::shape_of(Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return (*this)[instruction.getOperand(index)]; };
  if (auto* phi = dyn_cast<PHINode>(&instruction)) return shape_of_phi(*phi);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) || is_output(instruction)) return varying;
  if (const std::optional<GroupOperation> operation = group_operation(instruction))
    return operation != GroupOperation::shuffle || operand(0).is_uniform() ||
                   operand(1).is_uniform()
               ? uniform
               : varying;

  const bool all_uniform =
      all_of(instruction.operands(), [&](const Use& use) { return (*this)[use].is_uniform(); });
  if (instruction.getType()->isIntOrPtrTy() && width_of(instruction) <= 64)
    if (const Shape shape = shape_of_arithmetic(instruction); shape.is_regular()) return shape;
  return all_uniform ? uniform : varying;
}

Shape LaneShapes::shape_of_arithmetic(Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return (*this)[instruction.getOperand(index)]; };
  const APInt* number = nullptr;
  if (isa<BinaryOperator>(instruction)) match(instruction.getOperand(1), m_APInt(number));
  const bool is_shift_count = number && number->ult(width_of(instruction));

  switch (instruction.getOpcode()) {
  case Instruction::Add: return sum(operand(0), operand(1));
  case Instruction::Sub: return sum(operand(0), scaled(operand(1), -1));
  case Instruction::Or:
    return cast<PossiblyDisjointInst>(instruction).isDisjoint() ? sum(operand(0), operand(1))
                                                                : varying;
  case Instruction::Xor:
    return number && number->isAllOnes() ? sum(scaled(operand(0), -1), uniform) : varying;
  case Instruction::Mul: return number ? scaled(operand(0), number->getSExtValue()) : varying;
  case Instruction::Shl:
    return is_shift_count ? scaled(operand(0), 1ULL << number->getZExtValue()) : varying;
  case Instruction::Trunc:
  case Instruction::Freeze:
  case Instruction::PtrToInt: return operand(0);
  case Instruction::Select: return operand(0).is_uniform() ? meet(operand(1), operand(2)) : varying;
  case Instruction::GetElementPtr: {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(64, 0);
    if (!cast<GEPOperator>(instruction)
             .collectOffset(instruction.getDataLayout(), 64, indices, offset))
      return varying;
    Shape shape = sum(operand(0), {0, offset.countr_zero()});
    for (const auto& [index, scale] : indices) {
      if (width_of(*index) != 64 && !(*this)[index].is_uniform()) return varying;
      shape = sum(shape, scaled((*this)[index], scale.getZExtValue()));
    }
    return shape;
  }
  case Instruction::ICmp: {
    if (!operand(0).is_regular() || !operand(1).is_regular()) return varying;
    const bool have_one_stride =
        cast<ICmpInst>(instruction).isEquality() && operand(0).stride == operand(1).stride;
    return have_one_stride || is_marked_regular(instruction) ||
                   is_bound_between_runs(cast<ICmpInst>(instruction))
               ? uniform
               : varying;
  }
  case Instruction::SExt:
  case Instruction::ZExt: {
    const APInt half = APInt::getSignMask(width_of(*instruction.getOperand(0)));
    return shape_of_division(instruction, &half, false);
  }
  case Instruction::URem:
  case Instruction::UDiv:
    return shape_of_division(instruction, number, instruction.getOpcode() == Instruction::UDiv);
  case Instruction::SRem:
  case Instruction::SDiv:
    return shape_of_division(instruction, nullptr, instruction.getOpcode() == Instruction::SDiv);
  case Instruction::LShr:
  case Instruction::AShr: {
    if (!is_shift_count) return varying;
    const APInt divisor = APInt::getOneBitSet(number->getBitWidth(), number->getZExtValue());
    return shape_of_division(instruction, &divisor, true);
  }
  case Instruction::And: {
    if (!number) return varying;
    // A mask of low bits takes a remainder. One that clears low bits depends on a quotient alone.
    const bool is_quotient = !(*number)[0];
    const unsigned bits = is_quotient ? number->countr_zero() : number->countr_one();
    if (bits >= number->getBitWidth()) return varying;
    const APInt divisor = APInt::getOneBitSet(number->getBitWidth(), bits);
    return shape_of_division(instruction, &divisor, is_quotient);
  }
  default: return varying;
  }
}

bool LaneShapes::is_within_block(Shape shape, unsigned bits) const {
  return shape.stride > 0 && shape.stride <= largest_stride &&
         Log2_64(*shape.stride * (lanes_ - 1) | 1) < std::min(shape.zero_bits, bits);
}

/// As in `x < 128`, where no aligned run of lanes has members on both sides.
bool LaneShapes::is_bound_between_runs(const ICmpInst& comparison) const {
  const bool is_swapped = (*this)[comparison.getOperand(0)].is_uniform();
  const Value* bound = comparison.getOperand(is_swapped ? 0 : 1);
  const CmpInst::Predicate predicate =
      is_swapped ? comparison.getSwappedPredicate() : comparison.getPredicate();
  if (comparison.isEquality() || !(*this)[bound].is_uniform()) return false;
  unsigned bits = (*this)[bound].zero_bits;
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate)) {
    const auto* number = dyn_cast<ConstantInt>(bound);
    bits = number ? number->getValue().countr_one() : 0;
  }
  return is_within_block((*this)[comparison.getOperand(is_swapped ? 1 : 0)],
                         std::min(bits, width_of(*bound) - 1));
}

/// The lanes share a quotient if a guard says so, or if they lie in one aligned run that divides
/// the divisor.
Shape LaneShapes::shape_of_division(Instruction& instruction, const APInt* divisor,
                                    bool is_quotient) const {
  const Shape dividend = (*this)[instruction.getOperand(0)];
  if (!dividend.is_regular() || *dividend.stride > largest_stride ||
      *dividend.stride < -largest_stride)
    return varying;
  const unsigned zero_bits = divisor ? std::min(dividend.zero_bits, divisor->countr_zero()) : 0;
  if (!is_within_block(dividend, zero_bits) && !is_marked_regular(instruction)) return varying;
  if (is_quotient) return uniform;
  const bool starts_at_zero = !isa<CastInst>(instruction) && divisor && divisor->isPowerOf2() &&
                              divisor->logBase2() == zero_bits &&
                              (instruction.getOpcode() != Instruction::And ||
                               cast<ConstantInt>(instruction.getOperand(1))->getValue().isMask());
  return {dividend.stride, starts_at_zero ? 64 : zero_bits};
}

} // namespace cliffless
