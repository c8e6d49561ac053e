// Undoes LLVM's merging of accesses to different fields or arrays, which have different columns.
//
//   load (c ? &p[i].x : &q[i].y)     =>     c ? load &p[i].x : load &q[i].y
//
// The copies are in the arms of a branch, so only the chosen address is accessed, as before. A
// pointer that a loop carries is left alone, and so is a choice between records of one array.
#include "compiler/columns/steps.hpp"
#include "compiler/columns/stride_analysis.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Each round doubles an access, so this bounds the choices at 2^rounds.
constexpr unsigned most_rounds = 4;

/// A phi or a select in the address, not a loop's, that makes its stride less than its indices'.
Instruction* harmful_join(const StrideAnalysis& strides, const LoopInfo& loops, Value* address,
                          const DataLayout& layout) {
  const auto forks = [&](Value* value) {
    const auto* phi = dyn_cast<PHINode>(value);
    return phi ? !loops.isLoopHeader(phi->getParent()) : isa<SelectInst>(value);
  };
  const LinearForm form = LinearForm::of(address, layout);
  const StridedForm strided = strides.of(address);
  if (forks(form.root)) {
    auto* join = cast<Instruction>(form.root);
    const StridedForm joined = strides.of(join);
    const auto loses = [&](Value* choice) {
      const StridedForm own = strides.of(choice);
      return !isa<UndefValue>(choice) &&
             (!joined.root || (own.stride != joined.stride && joined.stride == strided.stride));
    };
    if (any_of(choices_of(*join), loses)) return join;
  }
  for (const Term& term : form.terms) {
    if (!forks(term.value) || form.terms.size() == 1) continue;
    auto* join = cast<Instruction>(term.value);
    const auto is_coarser = [&](const Term& other) {
      return magnitude(other.factor) > strided.stride;
    };
    if (all_of(choices_of(*join), IsaPred<Constant>) && !all_equal(choices_of(*join)) &&
        strides.of_join(join, term.extension).value_or(StridedForm{}).stride != 0 &&
        any_of(form.terms, is_coarser))
      return join;
  }
  return nullptr;
}

/// A join as  condition ? first : rest.
struct Halves {
  Value *condition, *first, *rest;
};

Halves halves_of(Instruction& join) {
  IRBuilder<> builder(&join);
  if (auto* select = dyn_cast<SelectInst>(&join)) {
    // A select passes poison on, where a branch on it would be undefined.
    return {builder.CreateFreeze(select->getCondition()), select->getTrueValue(),
            select->getFalseValue()};
  }
  auto& phi = cast<PHINode>(join);
  const Value* chosen = *find_if_not(phi.incoming_values(), IsaPred<UndefValue>);
  Value* nothing = PoisonValue::get(phi.getType());
  PHINode* condition = builder.CreatePHI(builder.getInt1Ty(), 2);
  PHINode *first = builder.CreatePHI(phi.getType(), 2), *rest = builder.CreatePHI(phi.getType(), 2);
  for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
    condition->addIncoming(builder.getInt1(value == chosen), block);
    first->addIncoming(value == chosen ? value : nothing, block);
    rest->addIncoming(value == chosen ? nothing : value, block);
  }
  return {condition, first, rest};
}

void separate(Instruction& access, Instruction& join) {
  const LinearForm form = LinearForm::of(*address_of(access), access.getDataLayout());
  const Halves halves = halves_of(join);
  Instruction *then_end = nullptr, *else_end = nullptr;
  SplitBlockAndInsertIfThenElse(halves.condition, access.getIterator(), &then_end, &else_end);

  IRBuilder<> builder(&access);
  PHINode* result = access.use_empty() ? nullptr : builder.CreatePHI(access.getType(), 2);
  for (auto [choice, end] : {std::pair{halves.first, then_end}, {halves.rest, else_end}}) {
    LinearForm own = form;
    if (own.root == &join) own.root = choice;
    for (Term& term : own.terms)
      if (term.value == &join) term.value = choice;
    builder.SetInsertPoint(end);
    Value* address = own.emit(builder);
    Instruction* copy = access.clone();
    copy->insertBefore(end->getIterator());
    address_of(*copy)->set(address);
    if (result) result->addIncoming(copy, end->getParent());
  }
  if (result) access.replaceAllUsesWith(result);
  access.eraseFromParent();
}

} // namespace

void separate_choices(Function& item) {
  for (unsigned round = 0; round < most_rounds; ++round) {
    SmallVector<std::pair<Instruction*, Instruction*>> forks; // Accesses, and their joins.
    {
      const StrideAnalysis strides(item);
      const LoopInfo loops{DominatorTree(item)};
      for (Instruction* access : loads_and_stores(item))
        if (Instruction* join =
                harmful_join(strides, loops, *address_of(*access), item.getDataLayout()))
          forks.emplace_back(access, join);
    }
    if (forks.empty()) return;
    for (const auto& [access, join] : forks) separate(*access, *join);
    erase_dead_code(item);
  }
}

} // namespace cliffless
