// Interchanges and collapses the axes of a range, whose work-items may run in any order.
//
// The axis along which memory is contiguous goes first, whichever index the author gave it:
//
//   a[id[1] * n + id[0]]     =>     neighbouring lanes differ in id[0]
//
// Axes that the kernel only uses together are merged, so that short rows still fill vectors and
// blocks:
//
//   a[y * 100 + x] over 100 x 50     =>     a[x] over 5000
//
// The new x takes each value of `y * 100 + x` once. That needs the exact extent. If anything else
// uses x or y, they are recovered by division, which only pays for rows such as those of N x 3.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/ADT/SetVector.h>

#include <cmath>

using namespace llvm;

namespace cliffless {
namespace {

/// Roughly the cache lines that a run of lanes along this axis touches, for each lane.
double cost_of_axis(Kernel& kernel, unsigned axis) {
  constexpr double line = 64, full_row = 16;
  // Whatever the facts leave open, an axis that the kernel never asks for is one that it lacks.
  if (axis > 0 && argument(*kernel.item, Parameter::position, axis)->use_empty()) return HUGE_VAL;
  const LaneShapes shapes(*kernel.item, 16, axis);
  double cost = 1 / line;
  for (Instruction* access : loads_and_stores(*kernel.item)) {
    if (is_private(*address_of(*access))) continue;
    const std::optional<std::int64_t> stride = likely_stride(shapes, *address_of(*access));
    const double lines = stride ? std::min(1.0, std::abs(double(*stride)) / line) : 1;
    cost += lines * std::pow(8, shapes.loops.getLoopDepth(access->getParent()));
  }
  // A short row leaves most lanes idle.
  const double extent = kernel.extents[axis].value.value_or(full_row);
  return extent <= 1 ? HUGE_VAL : cost * std::max(1.0, full_row / extent);
}

void swap_axes(Kernel& kernel, unsigned a, unsigned b) {
  Argument* first = argument(*kernel.item, Parameter::position, a);
  Argument* second = argument(*kernel.item, Parameter::position, b);
  const SmallVector<Use*> uses(make_pointer_range(first->uses()));
  second->replaceAllUsesWith(first);
  for (Use* use : uses) use->set(second);
  std::swap(kernel.extents[a], kernel.extents[b]);
  std::swap(kernel.plan.order[a], kernel.plan.order[b]);
  bound_position(*first, kernel.extents[a]);
  bound_position(*second, kernel.extents[b]);
}

bool has_form(const Value& value) {
  Type* type = value.getType();
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

/// Takes the first two indices from a position below 2^31 that counts through both.
void divide_position(Function& item, std::uint64_t extent) {
  Argument* x = argument(item, Parameter::position);
  const SmallVector<Use*> uses(make_pointer_range(x->uses()));
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* both = builder.CreateTrunc(x, builder.getInt32Ty());
  const auto part = [&](Instruction::BinaryOps opcode) {
    return builder.CreateZExt(builder.CreateBinOp(opcode, both, builder.getInt32(extent)),
                              x->getType());
  };
  Value* column = part(Instruction::URem);
  for (Use* use : uses) use->set(column);
  argument(item, Parameter::position, 1)->replaceAllUsesWith(part(Instruction::UDiv));
}

/// Rewrites each use of `x + extent * y` to one of x alone. Other uses of x or y are only allowed
/// if it `may_divide`, and if they lead to fewer accesses.
bool merge_into_first_axis(Function& item, std::uint64_t extent, bool may_divide) {
  Value* x = argument(item, Parameter::position);
  Value* y = argument(item, Parameter::position, 1);
  const auto form_of = [&](Value* value) { return LinearForm::of(value, item.getDataLayout()); };

  // The sums that hold x or y, and those of them that something other than a sum uses.
  SmallSetVector<Value*, 16> sums, results;
  sums.insert(x);
  sums.insert(y);
  for (std::size_t i = 0; i < sums.size(); ++i)
    for (User* user : sums[i]->users()) {
      const bool is_sum =
          has_form(*user) && form_of(user).root != user && !form_of(user).factor_of(user);
      if (is_sum)
        sums.insert(user);
      else
        results.insert(sums[i]);
    }

  SmallVector<std::pair<Value*, LinearForm>> merged;
  SmallPtrSet<const Value*, 8> divided;
  for (Value* result : results) {
    LinearForm form = form_of(result);
    const std::uint64_t difference = form.factor_of(x) * extent - form.factor_of(y);
    const auto hides_position = [&](const Term& term) {
      return isa<Instruction>(term.value) &&
             (sums.contains(term.value) || results.contains(term.value));
    };
    if (isa<Argument>(result) || difference << (64 - form.bits) != 0 ||
        any_of(form.terms, hides_position)) {
      divided.insert(result);
      continue;
    }
    erase_if(form.terms, [&](const Term& term) { return term.value == y; });
    merged.emplace_back(result, std::move(form));
  }
  if (!divided.empty()) {
    const auto is_merged = [&](Instruction* access) {
      return is_contained(make_first_range(merged), address_of(*access)->get());
    };
    const auto is_divided = [&](Instruction* access) {
      return !is_merged(access) && depends_on(**address_of(*access), [&](const Value& source) {
        return divided.contains(&source);
      });
    };
    const SmallVector<Instruction*> accesses = loads_and_stores(item);
    if (!may_divide || count_if(accesses, is_divided) >= count_if(accesses, is_merged))
      return false;
    divide_position(item, extent);
  }
  for (const auto& [result, form] : merged) {
    IRBuilder<> builder(cast<Instruction>(result));
    result->replaceAllUsesWith(form.emit(builder));
  }
  erase_dead_code(item);
  return true;
}

IntegerFact product(const IntegerFact& a, const IntegerFact& b) {
  if (b.value) return {*a.value * *b.value};
  return {std::nullopt, std::uint8_t(std::min(64U, Log2_64_Ceil(*a.value) + b.bits)),
          std::uint8_t(std::min(16, countr_zero(*a.value) + b.zero_bits))};
}

/// Whether rows leave so many lanes idle, or on a GPU unaligned, that divisions cost less.
bool has_awkward_rows(const Kernel& kernel) {
  const std::uint64_t row = *kernel.extents[0].value;
  if (SaturatingMultiply(row, kernel.extents[1].value.value_or(INT32_MAX)) >= INT32_MAX ||
      kernel.item->size() > 1)
    return false;
  if (!kernel.target.is_simd()) return row < 32 || row % 4 != 0;
  return alignTo(row, kernel.target.vector_bytes / 4) * 4 > row * 5;
}

/// Merges the next axis if it can. The parameters of later axes move down.
bool merge_next_axis(Kernel& kernel) {
  auto& extents = kernel.extents;
  if (extents[0].value.value_or(0) == 0) return false;
  if (extents[1].value != 1 &&
      !merge_into_first_axis(*kernel.item, *extents[0].value, has_awkward_rows(kernel)))
    return false;
  extents = {product(extents[0], extents[1]), extents[2], IntegerFact{1}};
  argument(*kernel.item, Parameter::position, 2)
      ->replaceAllUsesWith(argument(*kernel.item, Parameter::position, 1));
  for (unsigned axis = 0; axis < 3; ++axis)
    bound_position(*argument(*kernel.item, Parameter::position, axis), extents[axis]);
  ++kernel.plan.merged;
  return true;
}

void order_axes(Kernel& kernel) {
  unsigned best = 0;
  double least = cost_of_axis(kernel, 0) / 2; // The author's order stands unless it is far worse.
  for (unsigned axis : {1, 2})
    if (const double cost = cost_of_axis(kernel, axis); cost < least) {
      best = axis;
      least = cost;
    }
  if (best == 0) return;
  kernel.block.reset();
  for (unsigned axis = best; axis > 0; --axis) swap_axes(kernel, axis, axis - 1);
  kernel.remark(Pass::axes, true, nullptr,
                "neighbouring work-items differ in an earlier index than the last");
}

} // namespace

void arrange_axes(Kernel& kernel) {
  const auto is_one_row = [&] {
    return kernel.extents[1].value == 1 && kernel.extents[2].value == 1;
  };
  if (kernel.plan.tile_is_group || is_one_row()) return;

  if (kernel.block || !merge_next_axis(kernel)) order_axes(kernel);
  while (!kernel.block && kernel.plan.merged < 3 && !is_one_row() && merge_next_axis(kernel)) {
  }
  if (kernel.plan.merged > 1)
    kernel.remark(Pass::axes, true, nullptr,
                  Twine(unsigned{kernel.plan.merged}) + " dimensions are walked as one");
  if (kernel.plan.space[0] != 0)
    for (auto [walked, extent] : zip(kernel.plan.space, kernel.extents)) walked = *extent.value;
  if (kernel.plan.merged > 1 && kernel.item->size() == 1)
    run_passes(*kernel.item, "instcombine<no-verify-fixpoint>", kernel.target.machine);
  normalize_control_flow(*kernel.item);
}

} // namespace cliffless
