#include "compiler/nests/loop_nest.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/spin_waits.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

/// So that no product of an index and a stride overflows.
constexpr std::uint64_t largest_volume = 1ULL << 40;

Function& copy_of(Function& item) {
  ValueToValueMapTy map;
  return *CloneFunction(&item, map);
}

} // namespace

Value* Tiling::index(IRBuilderBase& builder, Value* offset) const {
  Value* origin = builder.CreateMul(tiles.index, builder.getInt64(size), "", true, true);
  if (whole.extent % size != 0)
    origin = builder.CreateBinaryIntrinsic(Intrinsic::umin, origin,
                                           builder.getInt64(whole.extent - size));
  return builder.CreateAdd(origin, offset, "", true, true);
}

Value* Tiling::stores(IRBuilderBase& builder, Value* offset) const {
  const std::uint64_t repeats = tiles.extent * size - whole.extent;
  if (repeats == 0 || is_idempotent) return builder.getTrue();
  return builder.CreateOr(builder.CreateICmpULT(tiles.index, builder.getInt64(tiles.extent - 1)),
                          builder.CreateICmpUGE(offset, builder.getInt64(repeats)));
}

bool LoopNest::can_hold(const Kernel& kernel) {
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.extents)
    items = SaturatingMultiply(items, extent.value.value_or(0));
  return !kernel.plan.tile_is_group && items > 0 && items <= largest_volume &&
         !find_spin_wait(*kernel.item, LoopInfo(DominatorTree(*kernel.item)));
}

LoopNest::LoopNest(Kernel& kernel) : kernel(kernel), body(copy_of(*kernel.item)) {
  for (unsigned axis = 0; axis < 3; ++axis)
    if (const std::uint64_t extent = *kernel.extents[axis].value; extent > 1)
      dimensions.push_back({argument(body, Parameter::position, axis), extent});
}

LoopNest::~LoopNest() {
  if (&body != kernel.item) body.eraseFromParent();
}

std::uint64_t LoopNest::volume() const {
  std::uint64_t items = 1;
  for (const Dimension& dimension : dimensions) items *= dimension.extent;
  return items;
}

double LoopNest::share_of_work_item() const {
  double share = double(volume());
  for (const IntegerFact& extent : kernel.facts.global) share /= double(*extent.value);
  return share;
}

BasicBlock::iterator LoopNest::start() const {
  return body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

/// The ids and ranges are derived or constant by now, so their parameters are free to be indices.
Dimension LoopNest::add(std::uint64_t extent) {
  Argument* index = argument(body, Parameter::position);
  while (!index->use_empty() ||
         is_contained(map_range(dimensions, std::mem_fn(&Dimension::index)), index))
    ++index;
  assert(index->getArgNo() < index_of(Parameter::first_field) && "a nest has few dimensions");
  bound_position(*index, {extent});
  return dimensions.emplace_back(Dimension{index, extent});
}

void LoopNest::replace(Dimension dimension, Value* index) {
  dimension.index->replaceAllUsesWith(index);
  dimension.index->removeAttr(Attribute::Range);
  erase(dimensions, dimension);
}

Tiling LoopNest::tile(Dimension dimension, std::uint64_t size) {
  assert(size <= dimension.extent && "the last tile is moved back");
  const bool is_idempotent = all_of(loads_and_stores(body), [](const Instruction* access) {
    return isa<StoreInst>(access) || is_invariant_load(*access);
  });
  return {dimension, add(divideCeil(dimension.extent, size)), size, is_idempotent};
}

void LoopNest::move_to_front(ArrayRef<Dimension> fastest) {
  erase_if(dimensions,
           [&](const Dimension& dimension) { return is_contained(fastest, dimension); });
  dimensions.insert(dimensions.begin(), fastest.begin(), fastest.end());
}

void LoopNest::simplify() {
  run_passes(body, "sccp,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,mergereturn",
             kernel.target.machine);
  normalize_control_flow(body);
}

void LoopNest::commit() {
  SmallVector<SmallVector<Use*>> uses;
  for (const Dimension& dimension : dimensions) {
    uses.emplace_back(make_pointer_range(dimension.index->uses()));
    dimension.index->removeAttr(Attribute::Range);
  }
  IRBuilder<> builder(&*start());
  std::array<std::uint64_t, 3> space{1, 1, 1};
  for (auto [rank, dimension] : enumerate(dimensions)) {
    const unsigned axis = std::min<std::size_t>(rank, 2);
    Value* index = argument(body, Parameter::position, axis);
    if (rank >= 2)
      index = builder.CreateURem(builder.CreateUDiv(index, builder.getInt64(space[axis])),
                                 builder.getInt64(dimension.extent));
    for (Use* use : uses[rank]) use->set(index);
    space[axis] *= dimension.extent;
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    kernel.extents[axis] = {space[axis], std::uint8_t(bit_width(space[axis]))};
    bound_position(*argument(body, Parameter::position, axis), kernel.extents[axis]);
  }
  kernel.plan.space = space;
  kernel.plan.merged = 1;
  kernel.plan.positions_per_item = 0;
  kernel.block.reset();

  body.takeName(kernel.item);
  std::exchange(kernel.item, &body)->eraseFromParent();
  simplify();
}

LaneShapes shapes_along(const LoopNest& nest, Dimension dimension) {
  return {nest.body, 16, dimension.index->getArgNo() - index_of(Parameter::position)};
}

} // namespace cliffless
