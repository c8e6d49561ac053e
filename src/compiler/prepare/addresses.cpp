// Turns the addresses of a kernel into formulas, with what the branches around them prove.
//
//   if (x < n) p[first + x] = 0     =>     p + 4 * (first + limit(x, <, n))
//
// What it cannot follow becomes `any`: floating point, calls, and loop variables other than
// counters.
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/prepare/formula_translator.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

using namespace llvm;

namespace cliffless {
namespace {

using Index = Formula::Index;

constexpr StringRef unshifted_attribute = "cliffless-unshifted";

std::optional<std::vector<Index>> inputs_of(ArrayRef<Formula> formulas) {
  std::vector<Index> fields;
  for (const auto& [index, formula] : enumerate(formulas)) {
    if (formula.operation == Formula::Operation::load ||
        formula.operation == Formula::Operation::element)
      return std::nullopt;
    if (formula.operation == Formula::Operation::field) fields.push_back(index);
  }
  return fields;
}

std::uint32_t bytes_of(Instruction& access) {
  if (Type* type = accessed_type(access)) return access.getDataLayout().getTypeStoreSize(type);
  const auto* copy = dyn_cast<MemIntrinsic>(&access);
  const auto* length = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
  return length ? length->getLimitedValue(UINT32_MAX) : UINT32_MAX;
}

/// The distances from one address at which every work-item stores, each with its size.
using CertainStores = std::set<std::pair<std::int64_t, std::uint32_t>>;

bool is_plain_store(const PointerOperand& operand) {
  return operand.writes && !operand.reads && isa<StoreInst, MemIntrinsic>(operand.instruction) &&
         bytes_of(*operand.instruction) != UINT32_MAX;
}

std::uint32_t gapless_bytes(const CertainStores& stores, std::int64_t start) {
  std::int64_t end = start;
  for (const auto [distance, bytes] : stores)
    if (distance <= end) end = std::max(end, distance + bytes);
  return std::min<std::int64_t>(end - start, UINT32_MAX);
}

} // namespace

void mark_unshifted(Argument& pointer) {
  pointer.addAttr(Attribute::get(pointer.getContext(), unshifted_attribute));
}

Addresses describe_addresses(Function& item) {
  DenseMap<const BasicBlock*, SmallVector<PointerOperand>> pointers;
  for (const PointerOperand& operand : pointer_operands(item))
    if (operand.address->getType()->isPointerTy())
      pointers[operand.instruction->getParent()].push_back(operand);

  FormulaSet formulas;
  std::map<std::tuple<std::uint32_t, Index, Index>, Addresses::Access> found;
  const PostDominatorTree post_dominators(item);
  std::map<Addresses::Access*, CertainStores> certain_stores;
  const auto add_accesses = [&](FormulaTranslator& in_block, const PointerOperand& operand) {
    Value* pointer = operand.address;
    APInt offset(64, 0);
    Value* base = pointer->stripAndAccumulateConstantOffsets(item.getDataLayout(), offset, true);
    const std::int64_t distance = offset.getSExtValue();
    for (const Argument* root : roots_of(base)) {
      if (item.getAttributes().hasParamAttr(root->getArgNo(), unshifted_attribute)) continue;
      std::optional<FormulaTranslator> chosen;
      if (getUnderlyingObject(base, 0) != root) chosen.emplace(in_block).assume_origin(base, root);
      FormulaTranslator& here = chosen ? *chosen : in_block;
      const Index address = here.of(base, root);
      const Addresses::Access alone{
          distance, distance,       *field_offset(*root),
          address,  here.condition, formulas.traits(address).has_loaded_offset};
      Addresses::Access& access =
          found.try_emplace({alone.pointer, address, here.condition}, alone).first->second;
      access.writes |= operand.writes;
      access.least = std::min(access.least, distance);
      access.greatest = std::max(access.greatest, distance);
      access.most_bytes = std::max(access.most_bytes, bytes_of(*operand.instruction));
      if (!chosen && is_plain_store(operand) &&
          post_dominators.dominates(operand.instruction->getParent(), &item.getEntryBlock()))
        certain_stores[&access].emplace(distance, bytes_of(*operand.instruction));
    }
  };

  const DominatorTree dominators(item);
  const LoopInfo loops(dominators);
  std::vector<std::pair<const DomTreeNode*, FormulaTranslator>> pending;
  pending.emplace_back(dominators.getRootNode(), FormulaTranslator(formulas, loops));
  while (!pending.empty()) {
    auto [node, here] = std::move(pending.back());
    pending.pop_back();
    const BasicBlock* block = node->getBlock();
    if (const BasicBlock* before = block->getSinglePredecessor())
      if (auto* fork = dyn_cast<BranchInst>(before->getTerminator()); fork && fork->isConditional())
        here.assume(fork->getCondition(), fork->getSuccessor(0) == block);
    for (const PointerOperand& operand : pointers.lookup(block)) add_accesses(here, operand);
    for (const DomTreeNode* child : node->children()) pending.emplace_back(child, here);
  }

  for (const auto& [access, stores] : certain_stores)
    access->stored_bytes = gapless_bytes(stores, access->least);

  Addresses addresses;
  append_range(addresses.accesses, make_second_range(found));
  SmallVector<Index*> roots;
  for (Addresses::Access& access : addresses.accesses)
    roots.append({&access.address, &access.condition});
  addresses.formulas = formulas.needed_by(roots);
  addresses.inputs = inputs_of(addresses.formulas);
  return addresses;
}

} // namespace cliffless
