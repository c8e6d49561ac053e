// Finds every pointer of the closure through which a kernel accesses memory, its reductions' too.
// Alias facts, columns and the uploads of shared memory all rest on this one analysis.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>

using namespace llvm;

namespace cliffless {
namespace {

/// Where a pointer lies in the closure, if it is a field's parameter or is loaded from there.
std::optional<std::uint32_t> offset_of_pointer(const Value& pointer) {
  if (const auto* parameter = dyn_cast<Argument>(&pointer)) return field_offset(*parameter);
  const auto* conversion = dyn_cast<IntToPtrInst>(&pointer);
  const auto* load = dyn_cast<LoadInst>(conversion ? conversion->getOperand(0) : &pointer);
  return load && access_size(*load) == sizeof(void*) ? offset_in_closure(*load) : std::nullopt;
}

/// The fewest bytes of an access that may be a field of their own.
std::uint64_t least_field(const Instruction& access) {
  if (const auto* copy = dyn_cast<MemIntrinsic>(&access))
    return isa<ConstantInt>(copy->getLength()) ? 1 : UINT64_MAX;
  Type* type = accessed_type(access);
  if (!type) return UINT64_MAX;
  const auto takes_a_part = [](const User* user) {
    const auto* step = dyn_cast<BinaryOperator>(user);
    return isa<TruncInst>(user) || (step && step->isShift());
  };
  if (isa<LoadInst>(access) && type->isIntegerTy(64) && all_of(access.users(), takes_a_part))
    return 1;
  return access.getDataLayout().getTypeStoreSize(type->getScalarType());
}

enum class Spacing : std::uint8_t { fixed, unknown, dense };

Spacing spacing_of(const PointerOperand& operand) {
  const LinearForm form = LinearForm::of(operand.address, operand.instruction->getDataLayout());
  const auto is_dense = [&](const Term& term) {
    return magnitude(term.factor) <= least_field(*operand.instruction) &&
           has_unit_steps(term.value);
  };
  if (any_of(form.terms, is_dense)) return Spacing::dense;
  return form.terms.empty() && isa<Argument>(form.root) ? Spacing::fixed : Spacing::unknown;
}

bool may_wait(Function& item, const LoopInfo& loops) {
  const auto polls = [&](const Instruction& instruction) {
    if (instruction.use_empty() || !loops.getLoopFor(instruction.getParent())) return false;
    if (instruction.isVolatile()) return true;
    const std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction);
    return scope &&
           (isa<LoadInst>(instruction) ? scope != item.getContext().getOrInsertSyncScopeID("block")
                                       : scope == SyncScope::System);
  };
  if (none_of(instructions(item), polls)) return false;
  const Slice control = address_and_control_slice(item);
  return any_of(instructions(item), [&](Instruction& instruction) {
    return polls(instruction) &&
           (control.contains(&instruction) || !instruction.getType()->isIntOrPtrTy());
  });
}

bool acquires(const Instruction& instruction) {
  if (instruction.isVolatile()) return instruction.mayReadFromMemory();
  return isAcquireOrStronger(
      TypeSwitch<const Instruction*, AtomicOrdering>(&instruction)
          .Case<LoadInst, AtomicRMWInst, FenceInst>([](auto* own) { return own->getOrdering(); })
          .Case([](const AtomicCmpXchgInst* own) { return own->getMergedOrdering(); })
          .Default(AtomicOrdering::NotAtomic));
}

bool acquires_beyond_group(const Instruction& instruction) {
  return acquires(instruction) &&
         (instruction.isVolatile() || getAtomicSyncScopeID(&instruction) !=
                                          instruction.getContext().getOrInsertSyncScopeID("block"));
}

} // namespace

DenseSet<const Instruction*> instructions_after_acquires(Function& item) {
  DenseSet<const Instruction*> after;
  if (none_of(instructions(item), acquires_beyond_group)) return after;
  // What one work-item has acquired, it may pass on to the others of its group.
  SmallVector<const Instruction*> pending;
  for (const Instruction& instruction : instructions(item))
    if (acquires(instruction) || group_operation(instruction)) pending.push_back(&instruction);
  while (!pending.empty()) {
    const Instruction* current = pending.pop_back_val();
    if (!after.insert(current).second) continue;
    if (!current->isTerminator())
      pending.push_back(current->getNextNode());
    else
      for (const BasicBlock* next : successors(current)) pending.push_back(&next->front());
  }
  return after;
}

Reach describe_reach(Module& module) {
  Reach reach;
  struct Uses {
    Spacing spacing = Spacing::fixed;
    bool read = false, written = false;
  };
  std::map<std::pair<std::uint32_t, bool>, Uses> found;
  Function& item = *module.getFunction("cliffless.item");
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    for (const PointerOperand& operand : pointer_operands(function)) {
      for (const Value* object : underlying_objects(operand.address)) {
        const std::optional<std::uint32_t> offset = offset_of_pointer(*object);
        // The item function loads a pointer itself only if it may have changed it.
        if (offset && (&function != &item || isa<Argument>(object))) {
          auto& [spacing, read, written] = found[{*offset, &function != &item}];
          spacing = std::max(spacing, spacing_of(operand));
          read |= operand.reads;
          written |= operand.writes;
        } else {
          reach.is_unbounded |= !is_known_object(object);
        }
      }
    }
  }

  for (const auto& [pointer, use] : found) {
    const auto [offset, in_reduction] = pointer;
    const bool may_stride = !in_reduction && use.spacing == Spacing::unknown;
    reach.pointers.push_back({offset, use.read, use.written, in_reduction, may_stride});
    reach.may_stride |= may_stride;
  }
  const LoopInfo loops{DominatorTree(item)};
  reach.has_loops = !loops.empty();
  reach.may_wait = may_wait(item, loops);
  reach.may_acquire = reach.may_wait || any_of(instructions(item), acquires_beyond_group);
  return reach;
}

} // namespace cliffless
