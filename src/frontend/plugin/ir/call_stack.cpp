// Runs recursive functions as one loop, with a stack in private arrays.
//
//   f(tree, n) {                      for (state = enter, depth = 0;;) switch (state) {
//     if (n == 0) return 0;             enter:  if (n == 0) { result = 0; goto leave; }
//     x = tree[n];                              x = tree[n];  assert(depth < 255);
//     r = f(tree, n - 1);       =>              saved[depth++] = x;  n = n - 1;  continue;
//     return x + r;                     resume: result = saved[depth] + result;
//   }                                   leave:  if (depth-- == 0) return result;
//                                               state = resume;
//                                     }
//
// The loop runs the same operations in the same order. All that a call in progress can need later
// is kept apart for each depth: where it resumes, its values that are live there, and its variables
// whose lifetime includes a call. Any other variable is dead whenever the depth changes, so one
// copy serves. A parameter that every call passes on unchanged has one value throughout, which
// keeps a constant or a captured pointer known. A call that nothing outlives, and whose result is
// returned at once, takes its caller's place.
//
// Each slot of a frame is an array of its own, so no memory changes its type. Work-items that would
// meet at a barrier might reach it in different rounds of the loop, so the loop's source line has a
// mark by which group functions in it are refused.
#include "frontend/plugin/ir/call_stack.hpp"

#include "compiler/interface/source_marks.hpp"
#include "frontend/plugin/ir/failures.hpp"
#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/StackLifetime.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// A GPU sets a stack aside for every thread that it can hold, so large frames get fewer calls.
constexpr std::uint64_t usual_depth = 256, least_depth = 16, usual_stack_bytes = 16 << 10;

SmallVector<CallInst*> calls_into(const CallCycle& cycle, Function& caller) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(caller))
    if (auto* call = dyn_cast<CallInst>(&instruction);
        call && cycle.contains(call->getCalledFunction()))
      calls.push_back(call);
  return calls;
}

/// For each parameter in the cycle, the root's parameter that it always equals, or null.
DenseMap<const Argument*, Argument*> origins_of_parameters(const CallCycle& cycle, Function& root) {
  DenseMap<const Argument*, Argument*> origins;
  bool changed = false;
  const auto receive = [&](const Argument& parameter, Argument* origin) {
    // Such a parameter is the address of a copy.
    if (parameter.hasByValAttr()) origin = nullptr;
    const auto [known, is_new] = origins.try_emplace(&parameter, origin);
    const bool differs = known->second && known->second != origin;
    if (differs) known->second = nullptr;
    changed |= is_new || differs;
  };
  for (Argument& parameter : root.args()) receive(parameter, &parameter);
  while (std::exchange(changed, false))
    for (Function* caller : cycle)
      for (CallInst* call : calls_into(cycle, *caller))
        for (const auto [parameter, operand] : zip(call->getCalledFunction()->args(), call->args()))
          if (const auto* passed = dyn_cast<Argument>(operand); !passed || origins.contains(passed))
            receive(parameter, origins.lookup(passed));
  return origins;
}

/// Where a use reads its value: a phi does so at the end of the block that the value comes from.
Instruction* place_of(const Use& use) {
  const auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi ? phi->getIncomingBlock(use)->getTerminator() : cast<Instruction>(use.getUser());
}

/// The blocks at whose start the value is live.
SmallPtrSet<const BasicBlock*, 8> live_blocks(const Instruction& value) {
  SmallPtrSet<const BasicBlock*, 8> live;
  SmallVector<const BasicBlock*> pending;
  for (const Use& use : value.uses()) pending.push_back(place_of(use)->getParent());
  while (!pending.empty())
    if (const BasicBlock* block = pending.pop_back_val();
        block != value.getParent() && live.insert(block).second)
      append_range(pending, predecessors(block));
  return live;
}

DISubprogram* marked_subprogram(Function& root) {
  const DISubprogram& source = *root.getSubprogram();
  LLVMContext& context = root.getContext();
  DIBuilder debug_info(*root.getParent(), true, source.getUnit());
  DISubprogram* marked = debug_info.createFunction(
      source.getFile(), source.getName(), "", source.getFile(), source.getLine(), source.getType(),
      source.getLine(), DINode::FlagZero, source.getSPFlags(), nullptr, nullptr, nullptr,
      MDTuple::get(context, {make_mark(context, sycl_mark), make_mark(context, recursion_mark)}));
  debug_info.finalizeSubprogram(marked);
  return marked;
}

class CallLoop {
public:
  CallLoop(const CallCycle& cycle, Function& root)
      : cycle_(cycle), origins_(origins_of_parameters(cycle, root)),
        loop_(*Function::Create(root.getFunctionType(), GlobalValue::InternalLinkage,
                                root.getName(), root.getParent())),
        b_(new_block()) {
    loop_.copyAttributesFrom(&root);
    loop_.setSubprogram(marked_subprogram(root));
    line_ = DILocation::get(loop_.getContext(), loop_.getSubprogram()->getLine(), 0,
                            loop_.getSubprogram());
    BasicBlock *start = new_block(), *invalid = new_block();
    b_.CreateBr(start);
    move_to(invalid);
    b_.CreateUnreachable();
    state_ = new_register(b_.getInt32Ty());
    depth_ = new_register(b_.getInt32Ty());
    move_to(new_block());
    dispatch_ = b_.CreateSwitch(b_.CreateLoad(b_.getInt32Ty(), state_), invalid);
    move_to(leave_ = new_block());
    Type* result = loop_.getReturnType();
    b_.CreateRet(result->isVoidTy() ? nullptr : b_.CreateLoad(result, result_register(result)));

    for (Function* function : cycle) add_body(*function);
    move_to(start);
    b_.CreateStore(b_.getInt32(0), depth_);
    enter(root, SmallVector<Value*>(make_pointer_range(loop_.args())));
  }

  Function& build(CallDepth depth) {
    forget_alias_scopes();
    for (CallInst* call : calls_into(cycle_, loop_)) sites_.push_back({call});
    keep_variables_by_depth();
    for (Site& site : sites_) split_after(site);
    keep_live_values();
    if (count_if(sites_, [](const Site& site) { return !site.is_tail; }) > 1)
      resumptions_ = new_slot(b_.getInt32Ty());

    const unsigned in_all = depth.in_all.value_or(std::clamp(
        usual_stack_bytes / std::max(frame_bytes(), std::uint64_t{1}), least_depth, usual_depth));
    const unsigned frames = in_all - depth.outside;
    for (AllocaInst* slot : slots_)
      slot->setAllocatedType(ArrayType::get(slot->getAllocatedType(), frames));
    for (const Site& site : sites_) replace_call(site, frames, in_all);
    return_to_callers();

    removeUnreachableBlocks(loop_);
    split_aggregates(loop_);
    simplify(loop_);
    return loop_;
  }

private:
  /// A call of one of the cycle's functions.
  struct Site {
    CallInst* call;
    bool is_tail = false;
    BasicBlock* resume = nullptr;
    SmallVector<Instruction*> live = {};
  };

  BasicBlock* new_block() { return BasicBlock::Create(loop_.getContext(), "", &loop_); }

  template <typename Place> void move_to(Place place) {
    b_.SetInsertPoint(place);
    b_.SetCurrentDebugLocation(line_);
  }

  AllocaInst* new_variable(Type* type) {
    return IRBuilder<>(&loop_.getEntryBlock().front()).CreateAlloca(type);
  }

  /// A variable of the loop itself, which ends up as a value.
  AllocaInst* new_register(Type* type) {
    AllocaInst* variable = new_variable(type);
    registers_.insert(variable);
    return variable;
  }

  /// A variable with a copy for each depth, which becomes an array once their number is known.
  AllocaInst* new_slot(Type* type) { return slots_.emplace_back(new_variable(type)); }

  /// Functions share it, as a tail call returns for its caller.
  AllocaInst* result_register(Type* type) {
    AllocaInst*& result = results_[type];
    return result ? result : result = new_register(type);
  }

  Value* current(AllocaInst* slot, Type* type) {
    Value* depth = b_.CreateZExt(b_.CreateLoad(b_.getInt32Ty(), depth_), b_.getInt64Ty());
    return b_.CreateInBoundsGEP(type, slot, depth);
  }

  ConstantInt* new_state(BasicBlock* block) {
    ConstantInt* state = b_.getInt32(dispatch_->getNumCases());
    dispatch_->addCase(state, block);
    return state;
  }

  void go_to(Value* state) {
    b_.CreateStore(state, state_);
    b_.CreateBr(dispatch_->getParent());
  }

  void enter(const Function& function, ArrayRef<Value*> operands) {
    for (const auto [parameter, operand] : zip(function.args(), operands))
      if (AllocaInst* variable = parameters_.lookup(&parameter)) b_.CreateStore(operand, variable);
    go_to(entries_.lookup(&function));
  }

  void add_body(Function& function) {
    move_to(new_block());
    entries_[&function] = new_state(b_.GetInsertBlock());
    SmallVector<Value*> operands;
    for (const Argument& parameter : function.args()) {
      Type* type = parameter.getType();
      if (const Argument* origin = origins_.lookup(&parameter))
        operands.push_back(loop_.getArg(origin->getArgNo()));
      else
        operands.push_back(b_.CreateLoad(type, parameters_[&parameter] = new_register(type)));
    }
    CallInst* call = b_.CreateCall(&function, operands);
    call->setAttributes(function.getAttributes());
    if (!call->getType()->isVoidTy()) b_.CreateStore(call, result_register(call->getType()));
    b_.CreateBr(leave_);
    InlineFunctionInfo info;
    InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false);
  }

  /// What `__restrict` promises of one call does not hold between the rounds of the loop.
  void forget_alias_scopes() {
    for (Instruction& instruction : make_early_inc_range(instructions(loop_))) {
      instruction.setMetadata(LLVMContext::MD_alias_scope, nullptr);
      instruction.setMetadata(LLVMContext::MD_noalias, nullptr);
      if (isa<NoAliasScopeDeclInst>(instruction)) instruction.eraseFromParent();
    }
  }

  /// Whether all that follows the call is to return its result, or nothing.
  bool is_returned(const CallInst& call) const {
    SmallPtrSet<const Value*, 4> copies{&call};
    SmallPtrSet<const BasicBlock*, 4> seen;
    for (const Instruction* next = call.getNextNode(); next->getParent() != leave_;) {
      if (const auto* store = dyn_cast<StoreInst>(next);
          store && copies.contains(store->getValueOperand()) &&
          store->getPointerOperand() == results_.lookup(call.getType())) {
        next = next->getNextNode();
        continue;
      }
      const BasicBlock* target = next->getParent()->getSingleSuccessor();
      if (!next->isTerminator() || !target || !seen.insert(target).second) return false;
      for (const PHINode& phi : target->phis())
        if (copies.contains(phi.getIncomingValueForBlock(next->getParent()))) copies.insert(&phi);
      next = &*target->getFirstNonPHIIt();
    }
    return true;
  }

  /// Also finds the tail calls, which are among those that no variable outlives.
  void keep_variables_by_depth() {
    SmallVector<AllocaInst*> variables;
    for (Instruction& instruction : loop_.getEntryBlock())
      if (auto* variable = dyn_cast<AllocaInst>(&instruction);
          variable && !registers_.contains(variable))
        variables.push_back(variable);

    const SmallVector<const AllocaInst*> examined(variables.begin(), variables.end());
    StackLifetime lifetimes(loop_, examined, StackLifetime::LivenessType::May);
    lifetimes.run();
    SetVector<AllocaInst*> outliving;
    for (Site& site : sites_) {
      site.is_tail = is_returned(*site.call);
      for (AllocaInst* variable : variables) {
        if (lifetimes.isReachable(site.call) && !lifetimes.isAliveAfter(variable, site.call))
          continue;
        outliving.insert(variable);
        site.is_tail = false;
      }
    }
    for (AllocaInst* variable : outliving) move_to_slot(*variable);
  }

  void move_to_slot(AllocaInst& variable) {
    const std::uint64_t bytes = *variable.getAllocationSize(loop_.getDataLayout());
    Type* type = ArrayType::get(b_.getInt8Ty(), alignTo(bytes, variable.getAlign()));
    AllocaInst* slot = new_slot(type);
    slot->setAlignment(variable.getAlign());
    // A phi must have one value for all edges from a block.
    DenseMap<Instruction*, Value*> addresses;
    for (Use& use : make_early_inc_range(variable.uses())) {
      Instruction* place = place_of(use);
      if (place->isLifetimeStartOrEnd()) {
        place->eraseFromParent();
        continue;
      }
      move_to(place);
      Value*& address = addresses[place];
      use.set(address ? address : address = current(slot, type));
    }
    variable.eraseFromParent();
  }

  void split_after(Site& site) {
    site.resume = SplitBlock(site.call->getParent(), site.call->getNextNode());
    if (site.call->use_empty()) return;
    move_to(&site.resume->front());
    Type* type = site.call->getType();
    site.call->replaceAllUsesWith(b_.CreateLoad(type, result_register(type)));
  }

  /// Each value becomes a variable, which is saved before a call and set again after it. The sites
  /// share their slots.
  void keep_live_values() {
    MapVector<Instruction*, AllocaInst*> variables;
    for (Instruction& value : instructions(loop_)) {
      if (value.getParent()->isEntryBlock()) continue;
      const SmallPtrSet<const BasicBlock*, 8> live = live_blocks(value);
      for (Site& site : sites_) {
        if (site.is_tail || !live.contains(site.resume)) continue;
        site.live.push_back(&value);
        variables[&value] = nullptr;
      }
    }
    for (auto& [value, variable] : variables) variable = DemoteRegToStack(*value);

    DenseMap<std::pair<Type*, unsigned>, AllocaInst*> shared;
    for (const Site& site : sites_) {
      DenseMap<Type*, unsigned> taken;
      for (Instruction* value : site.live) {
        Type *type = value->getType(), *stored = type->isIntegerTy(1) ? b_.getInt8Ty() : type;
        AllocaInst*& slot = shared[{stored, taken[stored]++}];
        if (!slot) slot = new_slot(stored);
        move_to(site.call);
        Value* saved = b_.CreateZExt(b_.CreateLoad(type, variables[value]), stored);
        b_.CreateStore(saved, current(slot, stored));
        move_to(&site.resume->front());
        b_.CreateStore(b_.CreateTrunc(b_.CreateLoad(stored, current(slot, stored)), type),
                       variables[value]);
      }
    }
  }

  std::uint64_t frame_bytes() const {
    std::uint64_t bytes = 0;
    for (const AllocaInst* slot : slots_) bytes += *slot->getAllocationSize(loop_.getDataLayout());
    return bytes;
  }

  void replace_call(const Site& site, unsigned frames, unsigned depth_in_all) {
    BasicBlock* block = site.call->getParent();
    block->getTerminator()->eraseFromParent();
    move_to(block);
    if (!site.is_tail) {
      Value* deeper = b_.CreateAdd(b_.CreateLoad(b_.getInt32Ty(), depth_), b_.getInt32(1));
      BasicBlock *push = new_block(), *overflow = new_block();
      b_.CreateCondBr(b_.CreateICmpULT(deeper, b_.getInt32(frames)), push, overflow);
      b_.SetInsertPoint(overflow);
      b_.SetCurrentDebugLocation(site.call->getDebugLoc());
      emit_failure(b_, "recursion is at most " + Twine(depth_in_all) +
                           " calls deep (see -fkernel-recursion-depth)");
      b_.CreateUnreachable();
      move_to(push);
      last_resumption_ = new_state(site.resume);
      if (resumptions_) b_.CreateStore(last_resumption_, current(resumptions_, b_.getInt32Ty()));
      b_.CreateStore(deeper, depth_);
    }
    enter(*site.call->getCalledFunction(), SmallVector<Value*>(site.call->args()));
    site.call->eraseFromParent();
  }

  void return_to_callers() {
    if (!last_resumption_) return;
    BasicBlock *exit = SplitBlock(leave_, leave_->begin()), *pop = new_block();
    leave_->getTerminator()->eraseFromParent();
    move_to(leave_);
    Type* integer = b_.getInt32Ty();
    Value* depth = b_.CreateLoad(integer, depth_);
    b_.CreateCondBr(b_.CreateIsNull(depth), exit, pop);
    move_to(pop);
    b_.CreateStore(b_.CreateSub(depth, b_.getInt32(1)), depth_);
    if (resumptions_)
      go_to(b_.CreateLoad(integer, current(resumptions_, integer)));
    else
      go_to(last_resumption_);
  }

  const CallCycle& cycle_;
  const DenseMap<const Argument*, Argument*> origins_;
  Function& loop_;
  IRBuilder<> b_;
  DebugLoc line_;

  SwitchInst* dispatch_ = nullptr;
  BasicBlock* leave_ = nullptr; ///< Where every function returns.
  DenseMap<const Function*, ConstantInt*> entries_;
  ConstantInt* last_resumption_ = nullptr;
  SmallVector<Site> sites_;

  SmallPtrSet<const AllocaInst*, 16> registers_;
  AllocaInst *state_ = nullptr, *depth_ = nullptr;
  DenseMap<const Argument*, AllocaInst*> parameters_;
  DenseMap<Type*, AllocaInst*> results_;
  SmallVector<AllocaInst*> slots_;
  AllocaInst* resumptions_ = nullptr; ///< The slot for the state, if calls resume in several.
};

} // namespace

Function& build_call_loop(const CallCycle& cycle, Function& root, CallDepth depth) {
  return CallLoop(cycle, root).build(depth);
}

} // namespace cliffless::plugin
