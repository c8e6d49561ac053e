// A relaxed update whose result is unused may land at any time before its kernel ends, if nobody
// can tell. That holds under two conditions.
//
// Whatever else the kernel may do to the same bytes is an update of the same commutative kind. So
// it never reads or waits for the location, and the order of the updates is free. A sum of floats
// then rounds as a reduction does, in an order that is unspecified either way.
//
// And the kernel synchronises with nothing outside a work-group, nor polls memory. So no other
// thread learns that an update should have landed, and the kernel ends without help: a host or
// another kernel that polls the location sees the total in the end.
//
// A reduction's own variables need neither condition, as SYCL forbids any other access to them.
#include "compiler/passes/deferrable_updates.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/control.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Fewer updates take less time than the end of a reduction does.
constexpr std::uint64_t fewest_updates_to_reduce = 1 << 16;
/// The same for updates that may be rare, or that neighbours make to neighbouring addresses.
constexpr std::uint64_t fewest_cheap_updates_to_reduce = 1 << 20;

/// Programs often name too narrow a scope for global memory, so only the address counts.
bool stays_in_group(Instruction& atomic) {
  if (const Use* address = address_of(atomic))
    return is_contained({argument(*atomic.getFunction(), Parameter::local_memory),
                         argument(*atomic.getFunction(), Parameter::group_scratch)},
                        getUnderlyingObjectAggressive(*address));
  return is_contained(
      {SyncScope::ID{SyncScope::SingleThread}, atomic.getContext().getOrInsertSyncScopeID("block")},
      getAtomicSyncScopeID(&atomic));
}

bool may_synchronize(Function& item) {
  const LoopInfo loops{DominatorTree(item)};
  return any_of(instructions(item), [&](Instruction& instruction) {
    if (instruction.isVolatile()) return true;
    if (!instruction.isAtomic() || stays_in_group(instruction)) return false;
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    return !update || update->getOrdering() != AtomicOrdering::Monotonic ||
           (!update->use_empty() && loops.getLoopFor(update->getParent()));
  });
}

bool are_alike(const AtomicRMWInst& a, const AtomicRMWInst& b) {
  return a.getType() == b.getType() && merge_operation(a) == merge_operation(b);
}

/// Whether two accesses are to different fields, in whichever work-items they run. Their addresses
/// differ by a constant and by multiples of some power of two, which may be 2^64.
bool are_apart(Instruction& a, Instruction& b) {
  if (!address_of(a) || !address_of(b)) return false;
  const DataLayout& layout = a.getDataLayout();
  const LinearForm from = LinearForm::of(*address_of(a), layout),
                   to = LinearForm::of(*address_of(b), layout);
  std::uint64_t factors = 0;
  for (const Term& term : concat<const Term>(from.terms, to.terms)) factors |= term.factor;
  const std::uint64_t mask = maskTrailingOnes<std::uint64_t>(countr_zero(factors));
  const std::uint64_t ahead = to.constant - from.constant;
  return from.root == to.root && (ahead & mask) >= layout.getTypeStoreSize(accessed_type(a)) &&
         (-ahead & mask) >= layout.getTypeStoreSize(accessed_type(b));
}

/// Whether anything but updates like this one may access its bytes, in allocations of this group.
bool has_other_accesses(Kernel& kernel, std::uint16_t group, AtomicRMWInst& model) {
  const auto may_reach = [&](const Use& operand) {
    if (!operand->getType()->isPointerTy()) return false;
    return any_of(underlying_objects(operand), [&](const Value* object) {
      if (const PointerFact* fact = kernel.pointer_fact(*object))
        return fact->group.value_or(group) == group;
      const auto* parameter = dyn_cast<Argument>(object);
      return parameter ? field_offset(*parameter).has_value() : !isa<AllocaInst, Constant>(object);
    });
  };
  return any_of(instructions(*kernel.item), [&](Instruction& instruction) {
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (update && update->use_empty() && are_alike(*update, model)) return false;
    return instruction.mayReadOrWriteMemory() && any_of(instruction.operands(), may_reach) &&
           !are_apart(model, instruction);
  });
}

/// The conditions that decide whether an instruction runs.
SmallVector<Value*> guards_of(const Instruction& instruction) {
  auto& function = const_cast<Function&>(*instruction.getFunction());
  const DominatorTree dominators(function);
  const PostDominatorTree post_dominators(function);
  SmallVector<Value*> conditions;
  const BasicBlock* block = instruction.getParent();
  while (const DomTreeNode* above = dominators.getNode(block)->getIDom()) {
    const auto* branch = dyn_cast<BranchInst>(above->getBlock()->getTerminator());
    if (branch && branch->isConditional() && !post_dominators.dominates(block, above->getBlock()))
      conditions.push_back(branch->getCondition());
    block = above->getBlock();
  }
  return conditions;
}

bool depends_on_memory(const Value* value) {
  return depends_on(*value, [](const Value& source) { return isa<LoadInst>(source); });
}

/// Whether a loop's length depends on data, and not only on ids and counters.
bool has_uneven_loop(Function& item) {
  DominatorTree dominators(item);
  LoopInfo loops(dominators);
  Evolution evolution(item, dominators, loops);
  const auto is_data = [&](const Value& value) {
    auto* phi = const_cast<PHINode*>(dyn_cast<PHINode>(&value));
    if (!phi || !loops.isLoopHeader(phi->getParent())) return isa<LoadInst>(value);
    return !evolution->isSCEVable(phi->getType()) || !isa<SCEVAddRecExpr>(evolution->getSCEV(phi));
  };
  return any_of(item, [&](BasicBlock& block) {
    const Loop* loop = loops.getLoopFor(&block);
    return loop && loop->isLoopExiting(&block) && depends_on(*block.getTerminator(), is_data);
  });
}

} // namespace

SmallVector<DeferrableUpdates> deferrable_updates(Kernel& kernel) {
  SmallVector<DeferrableUpdates> found;
  SmallVector<AtomicRMWInst*> candidates;
  for (Instruction& instruction : instructions(*kernel.item))
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction); update && is_unordered(*update))
      candidates.push_back(update);
  if (candidates.empty()) return found;

  const bool is_isolated = !kernel.signature.reach.is_unbounded && !may_synchronize(*kernel.item);
  for (AtomicRMWInst* update : candidates) {
    Value* root = LinearForm::of(update->getPointerOperand(), update->getDataLayout()).root;
    const PointerFact* fact = kernel.pointer_fact(*root);
    if (!fact) continue;
    auto* array = cast<Argument>(root);
    if (!kernel.span_bytes.contains(*field_offset(*array)) &&
        (!is_isolated || !fact->group || array->getParamAlign().valueOrOne() < update->getAlign() ||
         has_other_accesses(kernel, *fact->group, *update)))
      continue;
    auto* known = find_if(found, [&](const DeferrableUpdates& other) {
      return other.array == array && are_alike(*other.updates.front(), *update);
    });
    (known == found.end() ? found.emplace_back(array) : *known).updates.push_back(update);
  }
  return found;
}

std::uint64_t estimate_updates(const Kernel& kernel) {
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.facts.global)
    items = SaturatingMultiply(items, extent.value.value_or(1));
  // A work-item with a loop makes many updates.
  const std::uint64_t rounds = std::clamp(kernel.plan.item_cost / 256, 1U, 64U);
  return SaturatingMultiply(rounds, std::max(items, kernel.volume));
}

bool is_left_to_one_work_item(const AtomicRMWInst& update) {
  const auto is_position = [&](const Value& value) {
    return &value == argument(*update.getFunction(), Parameter::position);
  };
  const auto tests_for_first = [&](const Value& value) {
    const auto* test = dyn_cast<ICmpInst>(&value);
    if (!test || !test->isEquality() || !isa<Constant>(test->getOperand(1))) return false;
    // The id itself, or its part within a group. A hash of it may pick any share of the work-items.
    const Value* id = test->getOperand(0);
    while (isa<CastInst>(id) ||
           (isa<BinaryOperator>(id) &&
            is_contained({Instruction::And, Instruction::URem, Instruction::Or},
                         cast<Instruction>(id)->getOpcode())))
      id = cast<Instruction>(id)->getOperand(0);
    return is_position(*id);
  };
  return any_of(guards_of(update),
                [&](const Value* guard) { return depends_on(*guard, tests_for_first); });
}

bool is_worth_a_reduction(const Kernel& kernel, const DeferrableUpdates& candidates) {
  Function& item = *kernel.item;
  // A reduction takes local memory on a GPU, and a kernel that has its own may need all there is.
  if (!kernel.target.is_simd() &&
      (!argument(item, Parameter::local_memory)->use_empty() ||
       module_flag(kernel.module, "cliffless.scratch_size", 0) > kernel.target.most_table_bytes))
    return false;
  const std::uint64_t updates = estimate_updates(kernel);
  if (updates < fewest_updates_to_reduce) return false;
  if (kernel.span_bytes.contains(*field_offset(*candidates.array))) return true;
  // It also shares out the work in advance.
  if (has_uneven_loop(item)) return false;
  return any_of(candidates.updates, [&](AtomicRMWInst* update) {
    if (kernel.plan.tile_is_group && is_left_to_one_work_item(*update)) return false;
    const bool may_be_cheap =
        any_of(guards_of(*update), depends_on_memory) ||
        offset_of(*update).factor_of(argument(item, Parameter::position)) != 0;
    return !may_be_cheap || updates >= fewest_cheap_updates_to_reduce;
  });
}

LinearForm offset_of(AtomicRMWInst& update) {
  LinearForm offset = LinearForm::of(update.getPointerOperand(), update.getDataLayout());
  offset.root = nullptr;
  return offset;
}

Constant* identity_of(const AtomicRMWInst& update) {
  const RecurKind kind = *reduction_kind(update);
  if (kind == RecurKind::FMin || kind == RecurKind::FMax)
    return ConstantFP::getQNaN(update.getType());
  return cast<Constant>(getRecurrenceIdentity(kind, update.getType(), {}));
}

void deliver(IRBuilderBase& b, const DeferrableUpdates& gathered, Value* address, Value* total) {
  const AtomicRMWInst& model = *gathered.updates.front();
  const bool reaches_host = any_of(gathered.updates, [](const AtomicRMWInst* update) {
    return update->getSyncScopeID() == SyncScope::System;
  });
  Type* bits = b.getIntNTy(total->getType()->getPrimitiveSizeInBits());
  emit_if(b,
          b.CreateICmpNE(b.CreateBitCast(total, bits), b.CreateBitCast(identity_of(model), bits)),
          [&] {
            b.CreateAtomicRMW(merge_operation(model), address, total, {}, AtomicOrdering::Monotonic,
                              reaches_host ? SyncScope::System
                                           : b.getContext().getOrInsertSyncScopeID("device"));
          });
}

} // namespace cliffless
