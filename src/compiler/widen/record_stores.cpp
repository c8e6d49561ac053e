// Interleaved stores: those that together fill neighbouring records become one contiguous store.
//
//   p[i].x = a;  p[i].y = b     =>     store <a0, b0, a1, b1, ...> p[i]
//
// The addresses must differ by exactly the fields' offsets, in all 64 bits, and nothing between the
// first store and the last may access a field whose store sinks past it. A record with a field that
// is not written keeps its scalar stores.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::int64_t most_fields = 8;

LinearForm difference(LinearForm to, const LinearForm& from) {
  for (const Term& term : from.terms) to.add(term.value, term.extension, -term.factor);
  to.constant -= from.constant;
  return to;
}

/// Narrowing gives each address an index of its own, also where two are the same sum.
bool is_same_index(Value* a, Value* b) {
  auto *first = dyn_cast<SExtInst>(a), *second = dyn_cast<SExtInst>(b);
  if (!first || !second || !first->getSrcTy()->isIntegerTy(32) ||
      second->getSrcTy() != first->getSrcTy())
    return false;
  const DataLayout& layout = first->getDataLayout();
  const LinearForm apart = difference(LinearForm::of(first->getOperand(0), layout),
                                      LinearForm::of(second->getOperand(0), layout));
  return apart.terms.empty() && std::uint32_t(apart.constant) == 0;
}

/// The index that narrowing has given an address, and its factor.
std::optional<Term> narrowed_index(const LinearForm& address) {
  if (address.terms.size() != 1 || !isa<SExtInst>(address.terms[0].value)) return std::nullopt;
  return address.terms[0];
}

/// How many bytes the second address lies after the first, if that is a constant.
std::optional<std::int64_t> distance(Instruction& from, Instruction& to) {
  const LinearForm start = LinearForm::of(*address_of(from), from.getDataLayout());
  const LinearForm end = LinearForm::of(*address_of(to), to.getDataLayout());
  if (start.root != end.root) return std::nullopt;
  const LinearForm apart = difference(end, start);
  const std::optional<Term> a = narrowed_index(start), b = narrowed_index(end);
  if (apart.terms.empty() ||
      (a && b && a->factor == b->factor && is_same_index(a->value, b->value)))
    return apart.constant;
  return std::nullopt;
}

bool may_sink_past(StoreInst& store, Instruction& later) {
  if (!later.mayReadOrWriteMemory()) return true;
  if (!isa<LoadInst, StoreInst>(later) || later.isAtomic()) return false;
  if (const std::optional<std::int64_t> apart = distance(store, later))
    return *apart >= std::int64_t(access_size(store)) ||
           *apart <= -std::int64_t(access_size(later));
  return !ScopedNoAliasAAResult::mayAliasInScopes(store.getMetadata(LLVMContext::MD_alias_scope),
                                                  later.getMetadata(LLVMContext::MD_noalias));
}

bool can_sink_to_last(const RecordStores& stores) {
  StoreInst* last =
      *max_element(stores, [](StoreInst* a, StoreInst* b) { return a->comesBefore(b); });
  return all_of(stores, [&](StoreInst* store) {
    return all_of(make_range(std::next(store->getIterator()), std::next(last->getIterator())),
                  [&](Instruction& later) { return may_sink_past(*store, later); });
  });
}

} // namespace

SmallVector<RecordStores> find_record_stores(const LaneShapes& shapes, BasicBlock& block) {
  const auto field_count = [&](StoreInst& store) -> std::int64_t {
    const std::int64_t size = access_size(store),
                       stride = shapes[store.getPointerOperand()].stride.value_or(0);
    Type* type = store.getValueOperand()->getType();
    const bool is_number = type->isFloatingPointTy() || type->isIntegerTy(8 * size);
    return store.isSimple() && is_number && isPowerOf2_64(size) && stride % size == 0
               ? stride / size
               : 0;
  };
  SmallVector<StoreInst*> candidates;
  for (Instruction& instruction : block)
    if (auto* store = dyn_cast<StoreInst>(&instruction);
        store && field_count(*store) > 1 && field_count(*store) <= most_fields)
      candidates.push_back(store);

  SmallVector<RecordStores> records;
  SmallPtrSet<StoreInst*, 16> used;
  for (StoreInst* first : candidates) {
    RecordStores stores;
    for (std::int64_t field = 0; field < field_count(*first); ++field) {
      const auto* found = find_if(candidates, [&](StoreInst* other) {
        return !used.contains(other) && access_size(*other) == access_size(*first) &&
               distance(*first, *other) == field * access_size(*first);
      });
      if (found == candidates.end()) break;
      stores.push_back(*found);
    }
    if (std::ssize(stores) != field_count(*first) || !can_sink_to_last(stores)) continue;
    used.insert_range(stores);
    records.push_back(stores);
  }
  return records;
}

void widen_record_stores(LaneBuilder& b, const RecordStores& stores) {
  StoreInst& first = *stores.front();
  const auto together = [&] {
    Type* field = b.wide_type(first.getValueOperand()->getType());
    SmallVector<Value*> fields;
    for (StoreInst* store : stores)
      fields.push_back(b.CreateBitCast(b.wide(store->getValueOperand()), field));
    Value* records = b.CreateShuffleVector(concatenateVectors(b, fields),
                                           createInterleaveMask(b.lanes, stores.size()));
    return b.CreateAlignedStore(records, b.first(first.getPointerOperand()), first.getAlign());
  };
  b.if_all_active(together, [&] {
    for (StoreInst* store : stores) b.replicate(*store);
    return nullptr;
  });
}

} // namespace cliffless
