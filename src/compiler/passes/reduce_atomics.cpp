// Turns the atomic updates of one variable into a reduction.
//
//   sum.fetch_add(a[i])     =>     state += a[i];  ... and when the reductions finish:
//                                  if (total != 0) sum.fetch_add(total)
//
// The kernel then runs exactly as if its author had written sycl::reduction. The updates must be
// deferrable, as deferrable_updates.cpp proves, and their address must follow from the closure
// alone. An update in a loop goes to a variable of the work-item's own first, so that the loop can
// still be interleaved.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/deferrable_updates.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A larger state would keep the kernel from being widened.
constexpr std::uint64_t largest_state = 64;

/// The updates of one address.
struct Variable : DeferrableUpdates {
  LinearForm offset;
};

bool is_captured(const Term& term) {
  const auto* parameter = dyn_cast<Argument>(term.value);
  return parameter && field_offset(*parameter);
}

bool is_same(const LinearForm& a, const LinearForm& b) {
  return a.constant == b.constant && equal(a.terms, b.terms, [](const Term& s, const Term& t) {
           return s.value == t.value && s.extension == t.extension && s.factor == t.factor;
         });
}

SmallVector<Variable> variables_of(const DeferrableUpdates& candidates) {
  SmallVector<Variable> variables;
  for (AtomicRMWInst* update : candidates.updates) {
    const LinearForm offset = offset_of(*update);
    if (!all_of(offset.terms, is_captured)) continue;
    auto* known = find_if(variables, [&](const Variable& v) { return is_same(v.offset, offset); });
    if (known == variables.end())
      known = &variables.emplace_back(Variable{{candidates.array, {}}, offset});
    known->updates.push_back(update);
  }
  return variables;
}

/// Appends to cliffless.begin, cliffless.combine or cliffless.finish, which it defines if need be.
/// `emit` gets the closure and the states.
void extend(Module& module, StringRef name, unsigned states,
            function_ref<void(IRBuilderBase&, ArrayRef<Value*>)> emit) {
  IRBuilder<> b(module.getContext());
  const SmallVector<Type*, 3> pointers(1 + states, b.getPtrTy());
  Function* earlier = module.getFunction(name);
  Function* function = Function::Create(FunctionType::get(b.getVoidTy(), pointers, false),
                                        GlobalValue::ExternalLinkage, name, module);
  const SmallVector<Value*, 3> parameters(make_pointer_range(function->args()));
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", function));
  if (earlier) {
    function->takeName(earlier);
    earlier->setLinkage(GlobalValue::InternalLinkage);
    b.CreateCall(earlier, parameters);
  }
  emit(b, parameters);
  b.CreateRetVoid();
}

Value* address_in_closure(IRBuilderBase& b, const Variable& variable, Value* closure) {
  const auto read = [&](Value* field) -> Value* {
    return b.CreateLoad(field->getType(),
                        b.CreatePtrAdd(closure, b.getInt64(*field_offset(*cast<Argument>(field)))));
  };
  LinearForm address = variable.offset;
  address.root = read(variable.array);
  for (Term& term : address.terms) term.value = read(term.value);
  return address.emit(b);
}

void accumulate(IRBuilderBase& b, AtomicRMWInst::BinOp operation, Value* total, Value* term) {
  b.CreateStore(buildAtomicRMWValue(operation, b, b.CreateLoad(term->getType(), total), term),
                total);
}

void reduce(Kernel& kernel, const Variable& variable, const LoopInfo& loops) {
  Function& item = *kernel.item;
  Constant* identity = identity_of(*variable.updates.front());
  const AtomicRMWInst::BinOp merge = merge_operation(*variable.updates.front());
  Type* type = identity->getType();
  const std::uint32_t size = type->getPrimitiveSizeInBits() / 8;
  const std::uint32_t place = alignTo(kernel.plan.state_size, size);
  if (place + size > largest_state) return;
  kernel.delivers_by_block |= kernel.plan.state_size == 0;
  kernel.plan.state_alignment = std::max({kernel.plan.state_alignment, size, 4U});
  kernel.plan.state_size = alignTo(place + size, kernel.plan.state_alignment);

  const auto in = [&](IRBuilderBase& b, Value* state) {
    return b.CreatePtrAdd(state, b.getInt64(place));
  };
  extend(kernel.module, "cliffless.begin", 1,
         [&](IRBuilderBase& b, ArrayRef<Value*> p) { b.CreateStore(identity, in(b, p[1])); });
  extend(kernel.module, "cliffless.combine", 2, [&](IRBuilderBase& b, ArrayRef<Value*> p) {
    accumulate(b, merge, in(b, p[1]), b.CreateLoad(type, in(b, p[2])));
  });
  extend(kernel.module, "cliffless.finish", 1, [&](IRBuilderBase& b, ArrayRef<Value*> p) {
    deliver(b, variable, address_in_closure(b, variable, p[0]), b.CreateLoad(type, in(b, p[1])));
  });

  IRBuilder<> b(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* total = in(b, argument(item, Parameter::state));
  if (any_of(variable.updates, [&](auto* at) { return loops.getLoopFor(at->getParent()); })) {
    Value* state = std::exchange(total, emit_variable(b, type, "own"));
    b.CreateStore(identity, total);
    for (BasicBlock& block : item) {
      if (!isa<ReturnInst>(block.getTerminator())) continue;
      b.SetInsertPoint(block.getTerminator());
      accumulate(b, merge, state, b.CreateLoad(type, total));
    }
  }
  for (AtomicRMWInst* update : variable.updates) {
    kernel.remark(Pass::atomics, true, update, "these atomic updates run as a reduction");
    b.SetInsertPoint(update);
    accumulate(b, update->getOperation(), total, update->getValOperand());
    update->eraseFromParent();
  }
}

} // namespace

void reduce_atomics(Kernel& kernel) {
  SmallVector<Variable> variables;
  for (const DeferrableUpdates& candidates : deferrable_updates(kernel))
    for (const Variable& variable : variables_of(candidates))
      if (is_worth_a_reduction(kernel, variable)) variables.push_back(variable);
  if (variables.empty()) return;

  const LoopInfo loops{DominatorTree(*kernel.item)};
  for (const Variable& variable : variables) reduce(kernel, variable, loops);
  inline_everything(kernel.module);
  run_passes(*kernel.item, "sroa<preserve-cfg>,dce", nullptr);
  normalize_control_flow(*kernel.item);
}

} // namespace cliffless
