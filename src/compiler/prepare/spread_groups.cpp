// Turns a hierarchical kernel into an nd_range kernel, with a thread for each work-item.
//
//   float tile[256];  private_memory<int> p;         local float tile[256];  int p;
//   for each i: tile[i] = ...;  p(i) = ...     =>    tile[id] = ...;  p = ...;  barrier
//   for each i: ...                                  ...
//
// SYCL defines it so: the group's variables are shared, the work-items of one
// parallel_for_work_item run at once, and there are barriers between the scopes. group_scope.cpp
// places those. Outside the loops of the headers, the kernel still sees groups of one thread.
//
// A variable belongs to the scope in which its life starts. One of the group's that has become a
// value, and that work-items assign, returns to memory: each thread that ends with another value
// than it began with stores that. Without a race, all that do so store the same.
//
// The leader runs the kernel as it is, and the others leave, if the work-items also read such a
// value, if the group's variables do not fit local memory, if a private_memory is copied or is part
// of another object, or if the kernel changes its closure or calls group algorithms.
#include "compiler/analysis/named_calls.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/prepare/group_scope.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr StringRef thread_id = "__cliffless_thread_id",
                    private_marker = "__cliffless_private_memory";
/// Of local memory, for the values that threads pass to each other.
constexpr std::uint64_t room_for_values = 2 << 10;
/// A larger one seldom becomes a value, and clearing it would then take time.
constexpr std::uint64_t largest_cleared_variable = 64;
constexpr Align most_alignment = Align::Constant<128>();

struct Plan {
  SmallVector<WorkItemScope, 2> scopes;
  SmallVector<AllocaInst*> shared;
  /// Each private_memory, with the size of one value.
  MapVector<AllocaInst*, std::uint64_t> per_item;
  /// The group's values that work-items assign, each as the phi of its scope's outer loop.
  SmallVector<std::pair<PHINode*, const WorkItemScope*>> assigned;

  bool is_work_items(Instruction& instruction) const {
    return any_of(scopes,
                  [&](auto& scope) { return scope.blocks.contains(instruction.getParent()); });
  }
};

std::uint64_t size_of(const AllocaInst& variable) {
  return *variable.getAllocationSize(variable.getDataLayout());
}

bool add_private_memory(Plan& plan, Function& item) {
  for (Instruction& instruction : instructions(item))
    if (const CallInst* marker = as_call_of(&instruction, private_marker)) {
      auto* variable = dyn_cast<AllocaInst>(marker->getArgOperand(0));
      if (!variable || size_of(*variable) != constant_operand(*marker, 2)) return false;
      plan.per_item[variable] = constant_operand(*marker, 1);
    }
  // The group would hand all threads the leader's address, or copy more than the one value.
  return none_of(instructions(item), [&](Instruction& instruction) {
    if (!isa<StoreInst, MemTransferInst, PtrToIntInst>(instruction) ||
        plan.is_work_items(instruction))
      return false;
    const Value* source = instruction.getOperand(isa<MemTransferInst>(instruction) ? 1 : 0);
    return source->getType()->isPointerTy() && any_of(plan.per_item, [&](const auto& entry) {
             return is_contained(underlying_objects(source), entry.first);
           });
  });
}

bool add_shared_variables(Plan& plan, Function& item, std::uint64_t local_bytes) {
  std::uint64_t bytes = room_for_values;
  for (Instruction& instruction : instructions(item)) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (!variable || plan.per_item.contains(variable)) continue;
    const auto marker = find_if(variable->users(), IsaPred<LifetimeIntrinsic>);
    if (marker == variable->user_end()) return false;
    if (plan.is_work_items(*cast<Instruction>(*marker))) continue;
    if (variable->getAlign() > most_alignment) return false;
    plan.shared.push_back(variable);
    bytes += alignTo(size_of(*variable), most_alignment);
  }
  return bytes <= local_bytes;
}

/// Whether the work-items only pass the value on, or replace it.
bool is_never_read(PHINode& value, const WorkItemScope& scope) {
  SmallSetVector<Value*, 8> copies;
  copies.insert(&value);
  for (std::size_t i = 0; i < copies.size(); ++i)
    for (const Use& use : copies[i]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (!scope.blocks.contains(user->getParent())) continue;
      if (!isa<PHINode>(user) && !(isa<SelectInst>(user) && use.getOperandNo() > 0)) return false;
      copies.insert(user);
    }
  return true;
}

bool add_assigned_values(Plan& plan, const WorkItemScope& scope) {
  const auto is_inside = [&](const Value* value) {
    const auto* instruction = dyn_cast<Instruction>(value);
    return instruction && scope.blocks.contains(const_cast<BasicBlock*>(instruction->getParent()));
  };
  const auto may_differ = [&](const Value& value) {
    return is_inside(&value) &&
           (isa<PHINode>(value) || cast<Instruction>(value).mayReadOrWriteMemory());
  };
  for (BasicBlock* block : scope.blocks)
    for (Instruction& value : *block) {
      if (all_of(value.users(), is_inside) || !depends_on(value, may_differ)) continue;
      auto* phi = dyn_cast<PHINode>(&value);
      const int first = phi ? phi->getBasicBlockIndex(scope.enter->getParent()) : -1;
      if (first < 0 || is_inside(phi->getIncomingValue(first)) ||
          !scope.enter->getParent()->getSingleSuccessor() ||
          !(phi->getType()->isIntOrPtrTy() || phi->getType()->isFloatingPointTy()) ||
          !is_never_read(*phi, scope))
        return false;
      plan.assigned.emplace_back(phi, &scope);
    }
  return true;
}

bool make_plan(Plan& plan, Function& item, std::uint64_t local_bytes) {
  if (writes_closure(item) || uses_sub_groups(item) ||
      item.getParent()->getFunction("__cliffless_group_scratch"))
    return false;
  std::optional<SmallVector<WorkItemScope, 2>> scopes = work_item_scopes(item);
  if (!scopes) return false;
  plan.scopes = std::move(*scopes);
  return add_private_memory(plan, item) && add_shared_variables(plan, item, local_bytes) &&
         all_of(plan.scopes, [&](auto& scope) { return add_assigned_values(plan, scope); });
}

void return_to_memory(const Plan& plan, Function& item) {
  struct Assignment {
    Value *slot, *initial, *value;
    Instruction* end;
  };
  SmallVector<Assignment> assignments;
  for (auto [value, scope] : plan.assigned) {
    Value* slot = emit_group_variable(item, value->getType());
    IRBuilder<> b(scope->leave->getNextNode());
    value->replaceUsesWithIf(b.CreateLoad(value->getType(), slot), [&](Use& use) {
      return !scope->blocks.contains(cast<Instruction>(use.getUser())->getParent());
    });
    Use& initial = value->getOperandUse(value->getBasicBlockIndex(scope->enter->getParent()));
    b.SetInsertPoint(scope->enter);
    initial = b.CreateFreeze(initial);
    b.CreateStore(initial, slot);
    assignments.push_back({slot, initial, value, scope->leave});
  }
  // Only now, as this splits the scopes' blocks.
  for (const auto& [slot, initial, value, end] : assignments) {
    IRBuilder<> b(end);
    Type* bits = b.getIntNTy(item.getDataLayout().getTypeSizeInBits(value->getType()));
    Value* has_changed = b.CreateICmpNE(b.CreateBitOrPointerCast(b.CreateFreeze(value), bits),
                                        b.CreateBitOrPointerCast(initial, bits));
    b.SetInsertPoint(SplitBlockAndInsertIfThen(has_changed, end, false));
    b.CreateStore(value, slot);
  }
}

/// Shows the kernel groups of one thread, as the headers expect.
void hide_threads(Function& item) {
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(item)))) {
    IRBuilder<> b(instruction);
    const auto is = [&](StringRef name) { return as_call_of(instruction, name); };
    const auto ask = [&](StringRef name) {
      return emit_call(b, name, b.getInt64Ty(), instruction->getOperand(0));
    };
    Value* answer = nullptr;
    if (is("__cliffless_local_id"))
      answer = b.getInt64(0);
    else if (is("__cliffless_local_range"))
      answer = b.getInt64(1);
    else if (is("__cliffless_global_id"))
      answer = ask("__cliffless_group_id");
    else if (is("__cliffless_global_range"))
      answer = b.CreateExactUDiv(ask("__cliffless_global_range"), ask("__cliffless_local_range"));
    else if (is("__cliffless_sub_group_lane"))
      answer = b.getInt32(0);
    else if (!is("__cliffless_group_barrier"))
      continue;
    if (answer) instruction->replaceAllUsesWith(answer);
    instruction->eraseFromParent();
  }
}

/// At the start of the function.
Instruction* emit_is_leader(Function& item) {
  IRBuilder<> b(&*item.front().getFirstNonPHIOrDbgOrAlloca());
  Value* ids = b.getInt64(0);
  for (unsigned axis : {2, 1, 0})
    ids = b.CreateOr(emit_call(b, "__cliffless_local_id", b.getInt64Ty(), b.getInt32(axis)), ids);
  return cast<Instruction>(b.CreateIsNull(ids));
}

void answer(Module& module, bool spreads) {
  lower_calls(module, "__cliffless_spreads_groups",
              [&](CallInst& call) { return ConstantInt::getBool(call.getContext(), spreads); });
  lower_calls(module, thread_id, [&](CallInst& call) -> Value* {
    IRBuilder<> b(&call);
    if (!spreads) return b.getInt64(0);
    return emit_call(b, "__cliffless_local_id", call.getType(), call.getArgOperand(0));
  });
}

void erase_markers(Module& module) {
  for (const StringRef marker : {enter_marker, leave_marker, private_marker})
    lower_calls(module, marker, [](CallInst&) { return nullptr; });
}

void place_variables(const Plan& plan, Function& item) {
  for (auto [variable, size] : plan.per_item)
    variable->setAllocatedType(ArrayType::get(Type::getInt8Ty(item.getContext()), size));
  for (AllocaInst* variable : plan.shared) {
    for (User* user : to_vector(variable->users()))
      if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
    variable->replaceAllUsesWith(
        emit_group_variable(item, size_of(*variable), variable->getAlign()));
    variable->eraseFromParent();
  }
}

} // namespace

void clear_variables_of_work_items(Function& item) {
  for (const WorkItemScope& scope :
       work_item_scopes(item).value_or(SmallVector<WorkItemScope, 2>()))
    for (BasicBlock* block : scope.blocks)
      for (Instruction& instruction : *block) {
        const auto* start = dyn_cast<LifetimeIntrinsic>(&instruction);
        if (!start || start->getIntrinsicID() != Intrinsic::lifetime_start) continue;
        auto* variable = dyn_cast<AllocaInst>(start->getArgOperand(0));
        if (!variable || size_of(*variable) > largest_cleared_variable) continue;
        IRBuilder<> b(instruction.getNextNode());
        b.CreateMemSet(variable, b.getInt8(0), size_of(*variable), variable->getAlign());
      }
}

void keep_groups_serial(Module& module) {
  answer(module, false);
  erase_markers(module);
}

void spread_groups(Function& item, std::uint64_t local_bytes) {
  Module& module = *item.getParent();
  hide_threads(item);
  Instruction* is_leader = emit_is_leader(item);
  Plan plan;
  const bool is_possible = make_plan(plan, item, local_bytes);
  module.setModuleFlag(Module::Override, is_spread_flag, std::uint32_t{is_possible});
  if (!is_possible) {
    keep_groups_serial(module);
    IRBuilder<> builder(is_leader->getNextNode());
    Instruction* others = SplitBlockAndInsertIfThen(builder.CreateNot(is_leader),
                                                    builder.GetInsertPoint(), /*Unreachable=*/true);
    ReplaceInstWithInst(others, ReturnInst::Create(item.getContext()));
    return;
  }
  return_to_memory(plan, item);
  place_variables(plan, item);
  answer(module, true);
  synchronize_group_scope(item, is_leader);
  erase_markers(module);
}

} // namespace cliffless
