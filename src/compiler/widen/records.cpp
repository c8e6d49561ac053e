// Interleaved accesses: those that together read or fill neighbouring records become contiguous.
//
//   p[i].x = a;  p[i].y = b     =>     store <a0, b0, a1, b1, ...> p[i]
//   a = p[i].x;  b = p[i].y     =>     r = load p[i];  a = <r0, r2, ...>;  b = <r1, r3, ...>
//
// The addresses must differ by exactly the fields' offsets, in all 64 bits. Stores sink to the last
// and loads rise to the first, so nothing on the way may write such a field, or read a stored one.
// A record with a field that is left out keeps its separate accesses.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::int64_t most_fields = 32;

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

bool may_move_past(Instruction& access, Instruction& other) {
  if (!(isa<LoadInst>(access) ? other.mayWriteToMemory() : other.mayReadOrWriteMemory()))
    return true;
  if (!isa<LoadInst, StoreInst>(other) || other.isAtomic()) return false;
  if (const std::optional<std::int64_t> apart = distance(access, other))
    return *apart >= std::int64_t(access_size(access)) ||
           *apart <= -std::int64_t(access_size(other));
  return !ScopedNoAliasAAResult::mayAliasInScopes(access.getMetadata(LLVMContext::MD_alias_scope),
                                                  other.getMetadata(LLVMContext::MD_noalias));
}

bool can_meet(const RecordAccesses& record) {
  Instruction* place = record.place();
  return all_of(record.fields, [&](Instruction* access) {
    const auto [from, to] = std::minmax(
        {access, place}, [](Instruction* a, Instruction* b) { return a->comesBefore(b); });
    return all_of(make_range(from->getIterator(), std::next(to->getIterator())),
                  [&](Instruction& other) {
                    return is_contained(record.fields, &other) || may_move_past(*access, other);
                  });
  });
}

/// Whether a load that rises and a store that sinks would pass each other on the way, and may not.
bool cross(const RecordAccesses& loads, const RecordAccesses& stores) {
  if (!isa<LoadInst>(loads.place()) || !isa<StoreInst>(stores.place()) ||
      stores.place()->comesBefore(loads.place()))
    return false;
  return any_of(loads.fields, [&](Instruction* load) {
    return any_of(stores.fields, [&](Instruction* store) {
      return store->comesBefore(load) && !may_move_past(*store, *load);
    });
  });
}

/// Zero unless the lanes access one field each of neighbouring records.
std::int64_t field_count(const LaneShapes& shapes, Instruction& access) {
  if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile()) return 0;
  const std::int64_t size = access_size(access),
                     stride = shapes[*address_of(access)].stride.value_or(0);
  Type* type = getLoadStoreType(&access);
  const bool is_number = type->isFloatingPointTy() || type->isIntegerTy(8 * size);
  return is_number && isPowerOf2_64(size) && size <= 8 && stride % size == 0 ? stride / size : 0;
}

/// Where only some lanes may be active, a few masked gathers beat copying those lanes' records.
bool is_better_gathered(const Instruction& access, std::int64_t fields) {
  return isa<LoadInst>(access) && fields <= 4 && access_size(access) >= 4;
}

using Vectors = SmallVector<Value*, 8>;

Vectors split(LaneBuilder& b, Value* all, unsigned parts, bool by_stride) {
  Vectors result;
  for (unsigned part = 0; part < parts; ++part)
    result.push_back(
        b.CreateShuffleVector(all, by_stride ? createStrideMask(part, parts, b.lanes)
                                             : createSequentialMask(part * b.lanes, b.lanes, 0)));
  return result;
}

/// One step of halving. LLVM's back end tries to merge each shuffle with all those before it, in a
/// time that grows with the elements of a register and with the rounds. Where both are many, a
/// fence hides the earlier ones. It takes no instruction, but exists only for floats.
Value* shuffle_in_round(LaneBuilder& b, Value* first, Value* second, ArrayRef<int> picks,
                        std::size_t fields) {
  Value* result = b.CreateShuffleVector(first, second, picks);
  Type* type = result->getType();
  if (type->getScalarSizeInBits() >= 32 || b.lanes < 32 || fields < 8) return result;
  Type* floats = FixedVectorType::get(b.getFloatTy(), type->getPrimitiveSizeInBits() / 32);
  // An inactive lane's poison must not spread to the others in its float.
  Value* bits = b.CreateBitCast(b.CreateFreeze(result), floats);
  return b.CreateBitCast(b.CreateArithmeticFence(bits, floats), type);
}

/// From the runs of memory to the fields. Halving takes n log n shuffles of two vectors, where
/// picking each field from all runs would take n^2.
Vectors deinterleave(LaneBuilder& b, const Vectors& runs) {
  if (runs.size() == 1) return runs;
  if (runs.size() % 2 != 0) return split(b, concatenateVectors(b, runs), runs.size(), true);
  Vectors fields(runs.size());
  for (const unsigned odd : {0U, 1U}) {
    Vectors half;
    for (std::size_t i = 0; i < runs.size(); i += 2)
      half.push_back(shuffle_in_round(b, runs[i], runs[i + 1], createStrideMask(odd, 2, b.lanes),
                                      runs.size()));
    for (auto [index, field] : enumerate(deinterleave(b, half))) fields[2 * index + odd] = field;
  }
  return fields;
}

/// The inverse.
Vectors interleave(LaneBuilder& b, const Vectors& fields) {
  if (fields.size() == 1) return fields;
  if (fields.size() % 2 != 0)
    return split(b,
                 b.CreateShuffleVector(concatenateVectors(b, fields),
                                       createInterleaveMask(b.lanes, fields.size())),
                 fields.size(), false);
  std::array<Vectors, 2> halves;
  for (auto [index, field] : enumerate(fields)) halves[index % 2].push_back(field);
  const SmallVector<int, 16> pairs = createInterleaveMask(b.lanes, 2);
  Vectors runs;
  const Vectors even = interleave(b, halves[0]), odd = interleave(b, halves[1]);
  for (auto [first, second] : zip(even, odd))
    for (const unsigned start : {0U, b.lanes})
      runs.push_back(
          shuffle_in_round(b, first, second, ArrayRef(pairs).slice(start, b.lanes), fields.size()));
  return runs;
}

/// The records of a run of lanes, as so many vectors of memory.
class Records {
public:
  Records(LaneBuilder& builder, const RecordAccesses& record)
      : b_(builder), count_(record.fields.size()), size_(access_size(*record.place())),
        type_(b_.wide_type(getLoadStoreType(record.place()))),
        alignment_(commonAlignment(getLoadStoreAlignment(record.place()), size_)) {
    // The other fields' addresses may be computed only later.
    const std::int64_t field = find(record.fields, record.place()) - record.fields.begin();
    start_ = b_.CreatePtrAdd(b_.first(*address_of(*record.place())), b_.getInt64(-field * size_));
  }

  Type* type() const { return type_; }

  Vectors load() {
    Value* source = b_.if_all_active([&] { return start_; },
                                     [&] {
                                       Value* buffer = new_buffer();
                                       b_.CreateMemSet(buffer, b_.getInt8(0), bytes(), alignment_);
                                       copy_active(buffer, start_);
                                       return buffer;
                                     });
    Vectors runs;
    for (unsigned run = 0; run < count_; ++run)
      runs.push_back(b_.CreateAlignedLoad(type_, at(source, run), alignment_));
    return runs;
  }

  void store(const Vectors& runs) {
    const auto store_to = [&](Value* target) {
      for (auto [run, values] : enumerate(runs))
        b_.CreateAlignedStore(values, at(target, run), alignment_);
      return nullptr;
    };
    b_.if_all_active([&] { return store_to(start_); },
                     [&] {
                       Value* buffer = new_buffer();
                       store_to(buffer);
                       return copy_active(start_, buffer);
                     });
  }

private:
  std::uint64_t bytes() const { return count_ * size_ * b_.lanes; }
  Value* new_buffer() { return emit_bytes(b_, bytes(), Align(64), "records"); }
  Value* at(Value* start, unsigned run) {
    return b_.CreatePtrAdd(start, b_.getInt64(run * size_ * b_.lanes));
  }

  /// Only the active lanes' records may be touched.
  Value* copy_active(Value* to, Value* from) {
    return b_.for_active_lanes(b_.getVoidTy(), [&](Value* lane) {
      Value* offset =
          b_.CreateMul(b_.CreateZExt(lane, b_.getInt64Ty()), b_.getInt64(count_ * size_));
      return b_.CreateMemCpyInline(b_.CreatePtrAdd(to, offset), alignment_,
                                   b_.CreatePtrAdd(from, offset), alignment_,
                                   b_.getInt64(count_ * size_));
    });
  }

  LaneBuilder& b_;
  const unsigned count_;
  const std::int64_t size_;
  Type* type_;
  const Align alignment_;
  Value* start_;
};

} // namespace

Instruction* RecordAccesses::place() const {
  const auto [first, last] =
      std::ranges::minmax(fields, [](Instruction* a, Instruction* b) { return a->comesBefore(b); });
  return isa<LoadInst>(first) ? first : last;
}

SmallVector<RecordAccesses> find_record_accesses(const LaneBuilder& b, BasicBlock& block) {
  const LaneShapes& shapes = b.shapes;
  SmallVector<Instruction*> candidates;
  for (Instruction& access : block)
    if (const std::int64_t count = field_count(shapes, access);
        count > 1 && count <= most_fields && (b.all_active() || !is_better_gathered(access, count)))
      candidates.push_back(&access);

  SmallVector<RecordAccesses> records;
  SmallPtrSet<Instruction*, 16> used;
  for (Instruction* first : candidates) {
    const std::int64_t count = field_count(shapes, *first);
    RecordAccesses record;
    for (std::int64_t field = 0; field < count; ++field) {
      const auto* found = find_if(candidates, [&](Instruction* other) {
        return !used.contains(other) && other->getOpcode() == first->getOpcode() &&
               access_size(*other) == access_size(*first) &&
               distance(*first, *other) == field * access_size(*first);
      });
      if (found == candidates.end()) break;
      record.fields.push_back(*found);
    }
    const auto conflicts = [&](const RecordAccesses& other) {
      return cross(record, other) || cross(other, record);
    };
    if (std::ssize(record.fields) != count || !can_meet(record) || any_of(records, conflicts))
      continue;
    used.insert_range(record.fields);
    records.push_back(record);
  }
  return records;
}

void widen_record_accesses(LaneBuilder& b, const RecordAccesses& record) {
  Records records(b, record);
  if (isa<LoadInst>(record.place())) {
    const Vectors fields = deinterleave(b, records.load());
    for (auto [load, field] : zip(record.fields, fields))
      b.define(*load, b.CreateBitCast(field, b.wide_type(load->getType())));
    return;
  }
  Vectors fields;
  for (Instruction* store : record.fields)
    fields.push_back(b.CreateBitCast(b.wide(store->getOperand(0)), records.type()));
  records.store(interleave(b, fields));
}

} // namespace cliffless
