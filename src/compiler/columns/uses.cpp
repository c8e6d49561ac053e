// Lists the fields that a kernel uses through each pointer of its closure.
//
//   p[3 * i + 1] += p[3 * index[i]]     =>     stride 12: bytes 4..7 sequential, bytes 0..3
//   scattered
//
// It gives up on a pointer that is passed to a call, or that shares an access with another pointer.
#include "compiler/analysis/slice.hpp"
#include "compiler/columns/steps.hpp"
#include "compiler/columns/stride_analysis.hpp"
#include "compiler/ir/kernel.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/DemandedBits.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <numeric>

using namespace llvm;

namespace cliffless {
namespace {

using Traffic = FieldAccess::Traffic;

/// A loop whose end comes from memory counts as this many iterations.
constexpr std::uint64_t assumed_trip_count = 16;

bool is_divisible_type(Type* type, const DataLayout& layout) {
  return (type->isIntOrPtrTy() || type->isIEEELikeFPTy()) && layout.typeSizeEqualsStoreSize(type);
}

/// Half of `q = p[i]; ...; p[i] = q`, for a field that the kernel only carries along.
bool is_written_back_unchanged(Instruction& access) {
  auto* store = dyn_cast<StoreInst>(access.hasOneUse() ? access.user_back() : &access);
  const auto* load = store ? dyn_cast<LoadInst>(store->getValueOperand()) : nullptr;
  return load && load->getPointerOperand() == store->getPointerOperand() &&
         (&access == store || &access == load);
}

class Describer {
public:
  Describer(Function& item, IntegerReader value_of)
      : value_of_(value_of), strides_(item), dominators_(item), loops_(dominators_),
        assumptions_(item), demanded_(item, assumptions_, dominators_) {}

  void add(const PointerOperand& operand) {
    Instruction& access = *operand.instruction;
    const StridedForm strided = strides_.of(operand.address);
    Type* type = accessed_type(access);
    const char* obstacle = !type ? "it is passed to a function, or a copy's length varies"
                           : !is_divisible_type(type, access.getDataLayout())
                               ? "an access has an unusual type"
                           : !isa_and_present<Argument>(strided.root)
                               ? "a loop switches between it and another pointer"
                               : nullptr;
    const auto objects = underlying_objects(operand.address);
    if (!all_of(objects, is_known_object)) untraced_ = &access;
    for (const Value* object : objects) {
      const auto* parameter = dyn_cast<Argument>(object);
      const std::optional<std::uint32_t> pointer =
          parameter ? field_offset(*parameter) : std::nullopt;
      if (!pointer) continue;
      RecordUse& use = uses_[*pointer];
      use.pointer = *pointer;
      if (!use.obstacle.empty()) continue;
      if (obstacle) use.obstacle = obstacle;
      if (obstacle || use.location.empty() || std::gcd(use.stride, strided.stride) != use.stride)
        use.location = source_line(access);
      if (!obstacle) add_field(use, operand, strided);
    }
  }

  std::vector<RecordUse> uses() const {
    std::vector<RecordUse> all;
    all.reserve(uses_.size());
    for (const auto& [pointer, use] : uses_)
      all.push_back(untraced_ ? RecordUse{pointer, "an address has an unknown origin",
                                          source_line(*untraced_)}
                              : use);
    return all;
  }

private:
  void add_field(RecordUse& use, const PointerOperand& operand, const StridedForm& strided) {
    Instruction& access = *operand.instruction;
    const LinearForm form = LinearForm::of(operand.address, access.getDataLayout());
    FieldAccess field{strided.offset,
                      std::uint32_t(access.getDataLayout().getTypeStoreSize(accessed_type(access))),
                      operand.writes, access.isAtomic() || access.isVolatile()};
    if (strided.stride == 0 || is_written_back_unchanged(access))
      field.traffic = Traffic::none;
    else if (any_of(form.terms, [](const Term& term) { return is_scattered(term.value); }))
      field.traffic = Traffic::scattered;

    const auto add_once = [&](const FieldAccess& added) {
      if (!is_contained(use.accesses, added)) use.accesses.push_back(added);
    };
    // A small struct is loaded as one integer, however little of it is used.
    if (isa<LoadInst>(access) && access.getType()->isIntegerTy(64) && !field.indivisible) {
      const APInt bits = demanded_.getDemandedBits(&access);
      FieldAccess part = field;
      part.size = 4;
      if (bits.getActiveBits() > 32) part.offset += 4;
      if (bits.getActiveBits() <= 32 || bits.countr_zero() >= 32) {
        add_once(part);
        field.traffic = Traffic::none;
      }
    }
    add_once(field);

    use.stride = std::gcd(use.stride, strided.stride);
    use.is_host_visible |=
        access.isVolatile() || getAtomicSyncScopeID(&access) == SyncScope::ID{SyncScope::System};
    std::uint64_t iterations = 1;
    for (const Loop* loop = loops_.getLoopFor(access.getParent()); loop;
         loop = loop->getParentLoop())
      if (!loop->isLoopInvariant(operand.address))
        iterations = SaturatingMultiply(iterations, estimate_trip_count(*loop));
    use.iterations = std::max(use.iterations, iterations);
  }

  /// The greatest number that goes into the test for the loop's end.
  std::uint64_t estimate_trip_count(const Loop& loop) const {
    SmallVector<BasicBlock*> exits;
    loop.getExitingBlocks(exits);
    const auto tests =
        map_to_vector(exits, [](BasicBlock* exit) { return exit->getTerminator()->getOperand(0); });
    const auto is_computed = [](const Use& operand) {
      return !cast<Instruction>(operand.getUser())->mayReadFromMemory();
    };
    std::uint64_t greatest = 0;
    for (const Value* part : backward_slice(tests, is_computed)) {
      const auto* step = dyn_cast<Instruction>(part);
      greatest = std::max(greatest, value_of_(part).value_or(0));
      if (!step) continue;
      if (const auto* end = dyn_cast<ConstantInt>(isa<ICmpInst>(step) ? step->getOperand(1) : step))
        greatest = std::max(greatest, end->getValue().abs().getLimitedValue());
    }
    return greatest > 1 ? greatest : assumed_trip_count;
  }

  IntegerReader value_of_;
  const StrideAnalysis strides_;
  DominatorTree dominators_;
  const LoopInfo loops_;
  AssumptionCache assumptions_;
  DemandedBits demanded_;
  std::map<std::uint32_t, RecordUse> uses_;
  const Instruction* untraced_ = nullptr; ///< An access that may be through any of the pointers.
};

} // namespace

std::vector<RecordUse> describe_records(Function& item, IntegerReader value_of) {
  Describer describer(item, value_of);
  for (const PointerOperand& operand : pointer_operands(item)) describer.add(operand);
  return describer.uses();
}

} // namespace cliffless
