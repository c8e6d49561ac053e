#include "compiler/ir/item_function.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace cliffless {

constexpr StringRef offset_attribute = "cliffless-offset";
constexpr StringRef number_mark = "cliffless.barrier";
constexpr StringRef yield_mark = "cliffless.yield";

std::optional<std::uint32_t> field_offset(const Argument& argument) {
  const Attribute offset =
      argument.getParent()->getAttributes().getParamAttr(argument.getArgNo(), offset_attribute);
  if (!offset.isValid()) return std::nullopt;
  return std::stoul(offset.getValueAsString().str());
}

void set_field_offset(Argument& argument, std::uint32_t offset) {
  argument.addAttr(Attribute::get(argument.getContext(), offset_attribute, std::to_string(offset)));
  argument.setName("field." + Twine(offset));
}

Function* extend_signature(Function& function, ArrayRef<Type*> more, Type* result) {
  SmallVector<Type*> types(function.getFunctionType()->params());
  types.append(more.begin(), more.end());
  Function* extended = Function::Create(FunctionType::get(result, types, false),
                                        function.getLinkage(), "", function.getParent());
  extended->takeName(&function);
  extended->setAttributes(function.getAttributes());
  extended->setSubprogram(function.getSubprogram());
  extended->splice(extended->end(), &function);
  for (auto [before, after] : zip_first(function.args(), extended->args())) {
    after.takeName(&before);
    before.replaceAllUsesWith(&after);
  }
  function.eraseFromParent();
  return extended;
}

std::optional<GroupOperation> group_operation(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  if (!call || !call->getCalledFunction()) return std::nullopt;
  return StringSwitch<std::optional<GroupOperation>>(call->getCalledFunction()->getName())
      .Case("__cliffless_group_barrier", GroupOperation::barrier)
      .Case("__cliffless_sub_group_barrier", GroupOperation::sub_group_barrier)
      .Case("__cliffless_sub_group_shuffle", GroupOperation::shuffle)
      .Case("__cliffless_sub_group_ballot", GroupOperation::ballot)
      .Default(std::nullopt);
}

void lower_group_operations(Function& function,
                            function_ref<Value*(IRBuilderBase&, GroupOperation, CallInst&)> lower) {
  for (Instruction& call : make_early_inc_range(instructions(function)))
    if (const std::optional<GroupOperation> operation = group_operation(call)) {
      IRBuilder<> builder(&call);
      call.replaceAllUsesWith(lower(builder, *operation, cast<CallInst>(call)));
      call.eraseFromParent();
    }
}

bool uses_sub_groups(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    return group_operation(instruction).value_or(GroupOperation::barrier) !=
           GroupOperation::barrier;
  });
}

bool has_barriers(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    return group_operation(instruction) == GroupOperation::barrier;
  });
}

void mark_yield(Instruction& barrier) {
  barrier.setMetadata(yield_mark, MDNode::get(barrier.getContext(), {}));
}

bool is_yield(const Instruction& barrier) { return barrier.hasMetadata(yield_mark); }

void number_barriers(Function& function) {
  Type* type = Type::getInt32Ty(function.getContext());
  unsigned number = 0;
  for (Instruction& instruction : instructions(function))
    if (group_operation(instruction) == GroupOperation::barrier)
      instruction.setMetadata(
          number_mark, MDNode::get(function.getContext(),
                                   ConstantAsMetadata::get(ConstantInt::get(type, number++))));
}

unsigned barrier_number(const Instruction& barrier) {
  const MDNode* number = barrier.getMetadata(number_mark);
  assert(number && "barriers are numbered before any body is copied");
  return mdconst::extract<ConstantInt>(number->getOperand(0))->getZExtValue();
}

Use* address_of(Instruction& instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(1);
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return &instruction.getOperandUse(0);
  return nullptr;
}

SmallVector<Instruction*> loads_and_stores(Function& function) {
  SmallVector<Instruction*> accesses;
  for (Instruction& instruction : instructions(function))
    if (isa<LoadInst, StoreInst>(instruction)) accesses.push_back(&instruction);
  return accesses;
}

std::uint64_t access_size(const Instruction& load_or_store) {
  return load_or_store.getDataLayout().getTypeStoreSize(getLoadStoreType(&load_or_store));
}

void lower_calls(Module& module, StringRef name, function_ref<Value*(CallInst&)> lower) {
  Function* function = module.getFunction(name);
  if (!function) return;
  for (User* user : make_early_inc_range(function->users())) {
    auto& call = cast<CallInst>(*user);
    if (Value* replacement = lower(call)) call.replaceAllUsesWith(replacement);
    call.eraseFromParent();
  }
  function->eraseFromParent();
}

void erase_dead_code(Function& function) {
  SmallVector<WeakTrackingVH> dead;
  for (Instruction& instruction : instructions(function))
    if (isInstructionTriviallyDead(&instruction)) dead.emplace_back(&instruction);
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(dead);
}

} // namespace cliffless
