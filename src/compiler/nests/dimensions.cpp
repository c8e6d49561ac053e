// Delinearisation: a flat index that the kernel takes apart becomes several dimensions.
//
//   over 5120:  if (i < 5000) a[i / 100 * 128 + i % 100]     =>     over 100 x 50:  a[y * 128 + x]
//
// The new dimensions give each old index once. Integers that are sums of indices are tracked with
// their exact bounds, and only while those fit their type, so each rewritten value is the number
// that it was. An extent shrinks only if every path for the indices beyond it returns with no
// effect. It gives up on divisors that are no constants, or do not divide the extent.
#include "compiler/nests/dimensions.hpp"

#include "compiler/nests/nests.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/CheckedArithmetic.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// No sum of a few such numbers overflows.
constexpr std::int64_t largest_magnitude = 1LL << 56;

/// constant + the sum of factors[d] * the index of dimension d
struct Affine {
  std::array<std::int64_t, LoopNest::most_dimensions> factors{};
  std::int64_t constant = 0;

  bool is_constant() const { return factors == Affine{}.factors; }
};

using MaybeAffine = std::optional<Affine>;

/// a + scale * b
MaybeAffine combine(MaybeAffine a, std::int64_t scale, const MaybeAffine& b) {
  if (!a || !b) return std::nullopt;
  const auto add = [&](std::int64_t& to, std::int64_t part) {
    to = checkedMulAdd(scale, part, to).value_or(INT64_MAX);
    return to >= -largest_magnitude && to <= largest_magnitude;
  };
  for (auto [to, part] : zip(a->factors, b->factors))
    if (!add(to, part)) return std::nullopt;
  return add(a->constant, b->constant) ? a : std::nullopt;
}

struct Bounds {
  std::int64_t low, high;
};

/// The integers of a nest's body that are affine in its indices.
class AffineValues {
public:
  /// A dimension whose split would make a quotient affine.
  struct Split {
    unsigned rank;
    std::uint64_t extent;
  };

  explicit AffineValues(const LoopNest& nest) : dimensions_(nest.dimensions) {
    for (auto [rank, dimension] : enumerate(dimensions_))
      values_[dimension.index].factors[rank] = 1;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&nest.body))
      for (Instruction& instruction : *block) {
        const unsigned bits =
            instruction.getType()->isIntegerTy() ? instruction.getType()->getIntegerBitWidth() : 0;
        const MaybeAffine value = bits >= 8 && bits <= 64 ? evaluate(instruction) : std::nullopt;
        const std::optional<Bounds> bounds = value ? bounds_of(*value) : std::nullopt;
        if (bounds && isIntN(bits, bounds->low) && isIntN(bits, bounds->high))
          values_[&instruction] = *value;
      }
  }

  MaybeAffine operator[](const Value* value) const {
    if (const auto* number = dyn_cast<ConstantInt>(value);
        number && number->getValue().isSignedIntN(56))
      return Affine{.constant = number->getSExtValue()};
    const auto found = values_.find(value);
    return found == values_.end() ? std::nullopt : MaybeAffine(found->second);
  }

  std::optional<Bounds> bounds_of(const Affine& value) const {
    Bounds bounds{value.constant, value.constant};
    for (auto [dimension, factor] : zip_first(dimensions_, value.factors)) {
      const std::int64_t span =
          checkedMul<std::int64_t>(factor, dimension.extent - 1).value_or(INT64_MAX);
      if (span < -largest_magnitude || span > largest_magnitude) return std::nullopt;
      (span < 0 ? bounds.low : bounds.high) += span;
    }
    return bounds;
  }

  SmallVector<Split> splits;

private:
  MaybeAffine non_negative(const Value* value) const {
    const MaybeAffine found = (*this)[value];
    return found && bounds_of(*found)->low >= 0 ? found : std::nullopt;
  }

  /// The quotient is affine if the terms that the divisor leaves over stay below it.
  MaybeAffine quotient(const MaybeAffine& dividend, std::int64_t divisor) {
    if (!dividend || divisor <= 0) return std::nullopt;
    Affine whole{.constant = divideFloorSigned(dividend->constant, divisor)};
    for (auto [part, factor] : zip(whole.factors, dividend->factors))
      part = factor % divisor == 0 ? factor / divisor : 0;
    const MaybeAffine rest = combine(dividend, -divisor, whole);
    const std::optional<Bounds> bounds = rest ? bounds_of(*rest) : std::nullopt;
    if (!bounds) return std::nullopt;
    if (bounds->low >= 0 && bounds->high < divisor) return whole;

    const auto* largest = max_element(rest->factors);
    const unsigned rank = largest - rest->factors.begin();
    if (*largest > 0 && divisor % *largest == 0) {
      const std::uint64_t extent = divisor / *largest;
      if (extent < dimensions_[rank].extent && dimensions_[rank].extent % extent == 0)
        splits.push_back({rank, extent});
    }
    return std::nullopt;
  }

  MaybeAffine remainder(const MaybeAffine& dividend, std::int64_t divisor) {
    return combine(dividend, -divisor, quotient(dividend, divisor));
  }

  MaybeAffine evaluate(Instruction& instruction) {
    if (!isa<BinaryOperator, CastInst, FreezeInst>(instruction)) return std::nullopt;
    Value* left = instruction.getOperand(0);
    if (isa<SExtInst, TruncInst, FreezeInst>(instruction)) return (*this)[left];
    if (isa<CastInst>(instruction))
      return isa<ZExtInst>(instruction) ? non_negative(left) : std::nullopt;

    const MaybeAffine right = (*this)[instruction.getOperand(1)];
    if (match(&instruction, m_AddLike(m_Value(), m_Value())))
      return combine((*this)[left], 1, right);
    if (instruction.getOpcode() == Instruction::Sub) return combine((*this)[left], -1, right);
    if (!right || !right->is_constant()) return std::nullopt;
    const std::int64_t number = right->constant;
    const auto power = [](std::int64_t bits) { return bits >= 0 && bits < 56 ? 1LL << bits : 0; };
    switch (instruction.getOpcode()) {
    case Instruction::Mul: return combine(Affine{}, number, (*this)[left]);
    case Instruction::Shl:
      return power(number) ? combine(Affine{}, power(number), (*this)[left]) : std::nullopt;
    case Instruction::LShr:
    case Instruction::AShr: return quotient(non_negative(left), power(number));
    case Instruction::UDiv:
    case Instruction::SDiv: return quotient(non_negative(left), number);
    case Instruction::URem:
    case Instruction::SRem: return remainder(non_negative(left), number);
    case Instruction::And: {
      unsigned low = 0, length = 0;
      if (!isShiftedMask_64(number, low, length)) return std::nullopt;
      const MaybeAffine value = non_negative(left);
      return combine(number < 0 ? value : remainder(value, power(low + length)), -1,
                     remainder(value, power(low)));
    }
    default: return std::nullopt;
    }
  }

  SmallVector<Dimension> dimensions_;
  DenseMap<const Value*, Affine> values_;
};

/// What is known of the work-items whose index in one dimension is `first` or more.
class Beyond {
public:
  Beyond(const AffineValues& values, unsigned rank, Dimension dimension, std::int64_t first)
      : values_(values), rank_(rank), first_(first), last_(dimension.extent - 1) {}

  std::optional<bool> answer(Value* condition, unsigned depth = 0) const {
    Value *a = nullptr, *b = nullptr;
    const bool is_or = match(condition, m_LogicalOr(m_Value(a), m_Value(b)));
    if (is_or || match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))) {
      const bool decides =
          depth < 6 && (answer(a, depth + 1) == is_or || answer(b, depth + 1) == is_or);
      return decides ? std::optional(is_or) : std::nullopt;
    }
    CmpPredicate predicate;
    const APInt* bound = nullptr;
    if (!match(condition, m_ICmp(predicate, m_Value(a), m_APInt(bound))) || !is_index(a))
      return std::nullopt;
    const APInt low(bound->getBitWidth(), first_), high(bound->getBitWidth(), last_);
    const ConstantRange range(low, high + 1);
    if (range.icmp(predicate, *bound)) return true;
    if (range.icmp(CmpInst::getInversePredicate(predicate), *bound)) return false;
    return std::nullopt;
  }

  bool is_index(const Value* value) const {
    Affine index;
    index.factors[rank_] = 1;
    const MaybeAffine found = values_[value];
    return found && found->factors == index.factors && found->constant == 0;
  }

  /// A loop without effects may be taken to end.
  bool do_nothing(Function& body) const {
    SmallSetVector<BasicBlock*, 8> reached;
    reached.insert(&body.getEntryBlock());
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (any_of(*reached[i], std::mem_fn(&Instruction::mayHaveSideEffects))) return false;
      auto* branch = dyn_cast<BranchInst>(reached[i]->getTerminator());
      const std::optional<bool> way =
          branch && branch->isConditional() ? answer(branch->getCondition()) : std::nullopt;
      if (way)
        reached.insert(branch->getSuccessor(*way ? 0 : 1));
      else
        reached.insert_range(successors(reached[i]));
    }
    return true;
  }

private:
  const AffineValues& values_;
  unsigned rank_;
  std::int64_t first_, last_;
};

/// Returns whether the dimension had a guard.
bool clip(LoopNest& nest, unsigned rank) {
  const AffineValues values(nest);
  const Dimension whole = nest.dimensions[rank];
  for (Instruction& guard : instructions(nest.body)) {
    CmpPredicate predicate;
    Value* index = nullptr;
    std::uint64_t bound = 0;
    if (!match(&guard, m_ICmp(predicate, m_Value(index), m_ConstantInt(bound))) ||
        bound >= whole.extent)
      continue;
    const std::uint64_t extent = bound + (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate));
    const Beyond beyond(values, rank, whole, extent);
    if (extent < 2 || extent == whole.extent || !beyond.is_index(index) ||
        !beyond.do_nothing(nest.body))
      continue;
    const Dimension clipped = nest.add(extent);
    nest.replace(whole, clipped.index);
    std::rotate(nest.dimensions.begin() + rank, nest.dimensions.end() - 1, nest.dimensions.end());
    return true;
  }
  return false;
}

void split(LoopNest& nest, AffineValues::Split split) {
  const Dimension whole = nest.dimensions[split.rank];
  const Dimension low = nest.add(split.extent), high = nest.add(whole.extent / split.extent);
  IRBuilder<> builder(&*nest.start());
  Value* rows = builder.CreateMul(high.index, builder.getInt64(low.extent), "", true, true);
  nest.replace(whole, builder.CreateAdd(rows, low.index, "", true, true));
  std::rotate(nest.dimensions.begin() + split.rank, nest.dimensions.end() - 2,
              nest.dimensions.end());
}

/// Each sum then names only the indices that it depends on.
void write_as_sums(LoopNest& nest) {
  const AffineValues values(nest);
  const auto is_affine = [&](const Value* value) { return values[value].has_value(); };
  SmallVector<Instruction*> results;
  for (Instruction& instruction : instructions(nest.body))
    if (is_affine(&instruction) && !all_of(instruction.users(), is_affine))
      results.push_back(&instruction);
  for (Instruction* result : results) {
    const Affine value = *values[result];
    IRBuilder<> builder(result);
    Value* sum = builder.getInt64(0);
    for (auto [dimension, factor] : zip_first(nest.dimensions, value.factors))
      if (factor != 0)
        sum = builder.CreateNSWAdd(builder.CreateNSWMul(dimension.index, builder.getInt64(factor)),
                                   sum);
    sum = builder.CreateNSWAdd(sum, builder.getInt64(value.constant));
    result->replaceAllUsesWith(builder.CreateTrunc(sum, result->getType(), "", false, true));
  }
}

} // namespace

bool recover_dimensions(LoopNest& nest, function_ref<bool(std::uint64_t)> may_be_row) {
  bool is_clipped = false, is_split = false;
  for (unsigned rank = 0; rank < nest.dimensions.size(); ++rank) is_clipped |= clip(nest, rank);
  if (is_clipped) nest.simplify();

  while (nest.dimensions.size() < LoopNest::most_dimensions) {
    SmallVector<AffineValues::Split> splits = AffineValues(nest).splits;
    erase_if(splits, [&](auto split) { return split.rank == 0 && !may_be_row(split.extent); });
    if (splits.empty()) break;
    split(nest, *std::ranges::min_element(splits, {}, &AffineValues::Split::extent));
    is_split = true;
  }
  if (is_split) {
    write_as_sums(nest);
    nest.simplify();
  }
  return is_split;
}

void delinearize(Kernel& kernel) {
  const auto divides = [](const Instruction& instruction) {
    return (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::LShr) &&
           isa<ConstantInt>(instruction.getOperand(1));
  };
  if (kernel.block || none_of(instructions(*kernel.item), divides) || !LoopNest::can_hold(kernel))
    return;
  // A row must fill the vectors or the warps that it takes.
  const auto is_long = [&](std::uint64_t row) {
    const std::uint64_t unit = kernel.target.is_simd() ? kernel.target.vector_bytes / 4 : 32;
    return row >= 64 && alignTo(row, unit) * 8 <= row * 9;
  };
  LoopNest nest(kernel);
  const bool is_one_row = nest.dimensions.size() == 1;
  const std::uint64_t volume = nest.volume();
  const std::uint32_t positions_per_item = kernel.plan.positions_per_item;
  if (!recover_dimensions(nest, is_long)) return;
  kernel.remark(Pass::axes, true, nullptr,
                "the range is walked as " + Twine(nest.dimensions.size()) +
                    " dimensions, which saves the divisions that take an index apart");
  nest.commit();
  // A split keeps the count of the positions, and so does a clip at the very end.
  if (is_one_row || nest.volume() == volume) kernel.plan.positions_per_item = positions_per_item;
}

} // namespace cliffless
