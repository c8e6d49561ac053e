// Gives the functions of cliffless/intrinsics.hpp their meaning.
//
//   item(closure, state) {                 item(closure, state, ..., x, y, z, ...) {
//     i = __cliffless_global_id(0)    =>     i = x
//
// Barriers, shuffles and ballots stay calls: only an entry point knows what they are.
#include "compiler/ir/kernel.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

struct AxisQuery {
  StringRef function, name;
  Parameter parameter;
};

constexpr AxisQuery axis_queries[] = {
    {"__cliffless_global_id", "position", Parameter::position},
    {"__cliffless_global_range", "global_range", Parameter::global_range},
    {"__cliffless_local_id", "local_id", Parameter::local_id},
    {"__cliffless_local_range", "local_range", Parameter::local_range},
    {"__cliffless_group_id", "group_id", Parameter::group_id},
};

/// A scope that is not a constant may be any.
SyncScope::ID scope_of(Value* scope) {
  const auto* constant = dyn_cast<ConstantInt>(scope);
  if (!constant || constant->getZExtValue() > 3) return SyncScope::System;
  return scope->getContext().getOrInsertSyncScopeID(constant->getZExtValue() == 3 ? "device"
                                                                                  : "block");
}

AtomicOrdering ordering_of(Value* order) {
  const auto* constant = dyn_cast<ConstantInt>(order);
  switch (constant ? constant->getZExtValue() : __ATOMIC_SEQ_CST) {
  case __ATOMIC_RELAXED: return AtomicOrdering::Monotonic;
  case __ATOMIC_CONSUME:
  case __ATOMIC_ACQUIRE: return AtomicOrdering::Acquire;
  case __ATOMIC_RELEASE: return AtomicOrdering::Release;
  case __ATOMIC_ACQ_REL: return AtomicOrdering::AcquireRelease;
  default: return AtomicOrdering::SequentiallyConsistent;
  }
}

} // namespace

Function* pass_ids_as_parameters(Function& bare) {
  Module& module = *bare.getParent();
  IRBuilder<> types(module.getContext());
  SmallVector<Type*> more = {types.getPtrTy(), types.getPtrTy(), types.getInt32Ty()};
  more.append(3 * std::size(axis_queries), types.getInt64Ty());
  Function* item = extend_signature(bare, more, types.getVoidTy());
  item->setAttributes({});

  // The optimizer's parameters are known to one function only.
  const auto ask = [&](CallInst& call, Parameter parameter, unsigned axis = 0) -> Value* {
    if (call.getFunction() == item) return argument(*item, parameter, axis);
    throw Error(Error::Kind::build, "a reduction's operator may not ask for the work-item's place");
  };
  for (const AxisQuery& query : axis_queries) {
    for (unsigned axis = 0; axis < 3; ++axis)
      argument(*item, query.parameter, axis)->setName(query.name + "." + Twine("xyz"[axis]));
    lower_calls(module, query.function, [&](CallInst& call) {
      IRBuilder<> builder(&call);
      Value* result = ask(call, query.parameter);
      for (unsigned axis : {1, 2})
        result = builder.CreateSelect(
            builder.CreateICmpEQ(call.getArgOperand(0), builder.getInt32(axis)),
            ask(call, query.parameter, axis), result);
      return result;
    });
  }
  lower_calls(module, "__cliffless_local_memory",
              [&](CallInst& call) { return ask(call, Parameter::local_memory); });
  // On a GPU it may be at address 0 of its space, and no test could tell it from a null pointer.
  argument(*item, Parameter::local_memory)->addAttr(Attribute::NonNull);
  // Or LLVM would freeze it, and a shuffle's lanes would no longer be constants once widened.
  argument(*item, Parameter::lane)->addAttr(Attribute::NoUndef);
  lower_calls(module, "__cliffless_sub_group_lane",
              [&](CallInst& call) { return ask(call, Parameter::lane); });
  const std::uint64_t required = module_flag(module, "cliffless.sub_group_size", 0);
  const std::uint64_t size = required ? required : default_sub_group_size;
  lower_calls(module, "__cliffless_sub_group_size",
              [&](CallInst&) { return types.getInt32(size); });
  lower_calls(module, "__cliffless_on_device", [&](CallInst&) { return types.getTrue(); });
  module.setModuleFlag(Module::Override, "cliffless.sub_group_size", size);

  for (auto [index, name] :
       enumerate(ArrayRef<StringRef>{"closure", "state", "local_memory", "group_scratch", "lane"}))
    item->getArg(index)->setName(name);
  item->setConvergent();
  return item;
}

void describe_group_operations(Module& module) {
  for (Function& function : module) {
    const std::optional<GroupOperation> operation =
        function.use_empty() ? std::nullopt : group_operation(*function.user_back());
    if (!operation) continue;
    function.setConvergent();
    function.setWillReturn();
    function.setDoesNotThrow();
    if (operation == GroupOperation::shuffle || operation == GroupOperation::ballot)
      function.setOnlyAccessesInaccessibleMemory();
  }
}

void resolve_scopes(Module& module) {
  lower_calls(module, "__cliffless_scoped", [](CallInst& call) {
    for (User* user : call.users())
      if (auto* access = cast<Instruction>(user); access->isAtomic())
        setAtomicSyncScopeID(access, scope_of(call.getArgOperand(1)));
    return call.getArgOperand(0);
  });
  lower_calls(module, "__cliffless_fence", [](CallInst& call) {
    const AtomicOrdering ordering = ordering_of(call.getArgOperand(0));
    if (ordering != AtomicOrdering::Monotonic)
      IRBuilder<>(&call).CreateFence(ordering, scope_of(call.getArgOperand(1)));
    return nullptr;
  });
}

void size_group_scratch(Module& module) {
  std::uint64_t scratch_bytes = 0;
  lower_calls(module, "__cliffless_group_scratch", [&](CallInst& call) {
    const auto* bytes = dyn_cast<ConstantInt>(call.getArgOperand(0));
    if (!bytes) throw Error(Error::Kind::build, "a group algorithm needs memory of unknown size");
    scratch_bytes = std::max(scratch_bytes, bytes->getZExtValue());
    return argument(*call.getFunction(), Parameter::group_scratch);
  });
  module.setModuleFlag(Module::Override, "cliffless.scratch_size", scratch_bytes);
}

} // namespace cliffless
