// Rewrites a kernel for records of which some fields are kept in columns.
//
//   p[i + 1].x += p[i].mass     =>     x[i + 1] += records[i].mass
//
// Each address is proved to be at a constant offset into some record, so each of its bytes is in
// one known column or in none; otherwise the rewriting fails. An access that spans columns is cut
// into one for each. The kernel's own pointer stays as it is, so one that is compared, printed or
// stored has the value that the program expects.
#include "compiler/columns/stride_analysis.hpp"
#include "compiler/interface/records.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/IR/Verifier.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A map, and the parameters that hold its pointers.
struct Table {
  const ColumnMap* map;
  Argument* records; ///< Its columns follow.

  Argument* column(const Column* column) const {
    return records + 1 + (column - map->columns.data());
  }
};

/// The part of an access that lies in one column, or in none.
struct Piece {
  std::uint64_t start, size; ///< Within the access.
  Value* address;
  Align alignment;
};

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(Error::Kind::build, "the kernel cannot use columns: " + reason);
}

Align alignment_of(const Instruction& access) {
  if (const auto* update = dyn_cast<AtomicRMWInst>(&access)) return update->getAlign();
  if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access)) return exchange->getAlign();
  return getLoadStoreAlignment(&access);
}

SmallVector<Piece> cut(IRBuilderBase& builder, const Instruction& access, const Table& table,
                       Value* record, std::int64_t offset) {
  const ColumnMap& map = *table.map;
  const auto address = [&](Value* base, std::uint32_t stride, std::int64_t constant) {
    Value* element = builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), stride), base, record);
    return builder.CreatePtrAdd(element, builder.getInt64(constant));
  };

  SmallVector<Piece> pieces;
  const std::uint64_t size = access.getDataLayout().getTypeStoreSize(accessed_type(access));
  for (std::uint64_t start = 0; start < size; start += pieces.back().size) {
    const std::int64_t position = map.phase + offset + std::int64_t(start);
    const std::int64_t records_on = divideFloorSigned(position, std::int64_t{map.record});
    const std::uint64_t byte = position - records_on * map.record;
    const auto next = std::ranges::upper_bound(
        map.columns, byte, {}, [](const Column& column) { return column.offset + column.width; });
    if (next != map.columns.end() && next->offset <= byte) {
      const std::uint64_t inside = byte - next->offset;
      pieces.push_back(
          {start, std::min(size - start, next->width - inside),
           address(table.column(&*next), next->width, records_on * next->width + inside),
           commonAlignment(Align(next->width), inside)});
    } else {
      const std::uint64_t end = next != map.columns.end() ? next->offset
                                : map.columns.empty()     ? byte + size
                                                          : map.record + map.columns[0].offset;
      pieces.push_back({start, std::min(size - start, end - byte),
                        address(table.records, map.record, offset + start),
                        commonAlignment(alignment_of(access), start)});
    }
  }
  return pieces;
}

void redirect(Instruction& access, const Piece& whole) {
  address_of(access)->set(whole.address);
  // What the types say of fields and of their neighbours no longer holds.
  access.setAAMetadata(AAMDNodes());
  const std::uint64_t natural = MinAlign(whole.size, 16);
  if (access.isAtomic() && whole.alignment < natural) refuse("an atomic access is misaligned");
  if (isa<LoadInst, StoreInst>(access)) return setLoadStoreAlignment(&access, whole.alignment);
  if (auto* update = dyn_cast<AtomicRMWInst>(&access)) return update->setAlignment(Align(natural));
  cast<AtomicCmpXchgInst>(access).setAlignment(Align(natural));
}

void replace_by_pieces(IRBuilderBase& builder, Instruction& access, ArrayRef<Piece> pieces) {
  if (access.isAtomic() || access.isVolatile()) refuse("an atomic access spans columns");
  IntegerType* bits = builder.getIntNTy(8 * access_size(access));
  if (auto* store = dyn_cast<StoreInst>(&access)) {
    Value* value = builder.CreateBitOrPointerCast(store->getValueOperand(), bits);
    for (const Piece& piece : pieces)
      builder.CreateAlignedStore(builder.CreateTrunc(builder.CreateLShr(value, 8 * piece.start),
                                                     builder.getIntNTy(8 * piece.size)),
                                 piece.address, piece.alignment);
    return;
  }
  Value* value = ConstantInt::get(bits, 0);
  for (const Piece& piece : pieces) {
    Value* part = builder.CreateAlignedLoad(builder.getIntNTy(8 * piece.size), piece.address,
                                            piece.alignment);
    value =
        builder.CreateOr(builder.CreateShl(builder.CreateZExt(part, bits), 8 * piece.start), value);
  }
  access.replaceAllUsesWith(builder.CreateBitOrPointerCast(value, access.getType()));
}

/// Gives the item function its new parameters. The tables are found by their maps' pointers.
std::map<std::uint32_t, Table> add_tables(Function*& item, std::span<const ColumnMap> maps,
                                          std::size_t closure_size) {
  std::size_t count = 0;
  for (const ColumnMap& map : maps) count += 1 + map.columns.size();
  const SmallVector<Type*> types(count, PointerType::getUnqual(item->getContext()));
  item = extend_signature(*item, types, item->getReturnType());

  Argument* next = item->arg_end() - count;
  for (std::size_t i = 0; i < count; ++i) {
    set_field_offset(next[i], first_added_pointer(closure_size) + i * sizeof(void*));
    mark_unshifted(next[i]);
  }
  std::map<std::uint32_t, Table> tables;
  for (const ColumnMap& map : maps) {
    tables[map.pointer] = {&map, next};
    next += 1 + map.columns.size();
  }
  return tables;
}

} // namespace

std::string with_columns(const RecordAnalysis& analysis, std::span<const ColumnMap> maps) {
  Workspace workspace(analysis.bitcode);
  Function* item = workspace.module().getFunction("cliffless.item");
  const std::map<std::uint32_t, Table> tables =
      add_tables(item, maps, analysis.assumptions.closure_size);
  const auto table_of = [&](const Value* root) -> const Table* {
    const auto* parameter = dyn_cast_if_present<Argument>(root);
    const auto found = tables.find(parameter ? field_offset(*parameter).value_or(-1) : -1);
    return found == tables.end() ? nullptr : &found->second;
  };

  // A load may be part of another address, so all addresses come before any access changes.
  StrideAnalysis strides(*item);
  SmallVector<std::pair<Instruction*, SmallVector<Piece>>> cuts;
  for (const PointerOperand& operand : pointer_operands(*item)) {
    const StridedForm strided = strides.of(operand.address);
    const Table* table = table_of(strided.root);
    if (!table || !accessed_type(*operand.instruction)) continue;
    if (strided.stride % table->map->record != 0) refuse("an address strays between fields");
    IRBuilder<> builder(operand.instruction);
    Value* record = strides.emit_record(builder, operand.address, table->map->record);
    cuts.emplace_back(operand.instruction,
                      cut(builder, *operand.instruction, *table, record, strided.offset));
  }
  for (const auto& [access, pieces] : cuts) {
    if (pieces.size() == 1) {
      redirect(*access, pieces.front());
      continue;
    }
    IRBuilder<> builder(access);
    replace_by_pieces(builder, *access, pieces);
    access->eraseFromParent();
  }
  erase_dead_code(*item);

  for (const PointerOperand& operand : pointer_operands(*item)) {
    const auto objects = underlying_objects(operand.address);
    if (any_of(objects, table_of) || !all_of(objects, is_known_object))
      refuse("an access is left in the declared layout");
  }
  if (verifyFunction(*item)) refuse("its code would be malformed");
  mark_prepared(workspace.module());
  return workspace.bitcode();
}

} // namespace cliffless
