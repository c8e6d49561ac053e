// Loads and stores of a whole vector for each lane, which transpose_rows.cpp makes.
//
//   load <4 x float> p[x]     =>     a load for each lane, then shuffles into one vector for each
//   element
//
// Only bytes that the lanes themselves access are touched: an inactive lane loads what an active
// one does, and stores nothing.
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Elements of one or two bytes are slow to move further within a register.
constexpr unsigned narrow_square_bytes = 16;
constexpr std::int64_t page_bytes = 4096;

/// Each round swaps the off-diagonal blocks of one size, which no target needs many shuffles for.
/// If the rows are longer than they are many, neighbouring elements move together.
void transpose(IRBuilderBase& builder, MutableArrayRef<Value*> rows) {
  const unsigned side = rows.size(),
                 width = cast<FixedVectorType>(rows[0]->getType())->getNumElements();
  for (unsigned block = side / 2; block > 0; block /= 2) {
    const unsigned span = block * width / side;
    SmallVector<int> upper, lower;
    for (unsigned column = 0; column < width; ++column) {
      upper.push_back(column & span ? width + column - span : column);
      lower.push_back(column & span ? width + column : column + span);
    }
    for (unsigned row = 0; row < side; ++row)
      if (!(row & block)) {
        Value *above = rows[row], *below = rows[row + block];
        rows[row] = builder.CreateShuffleVector(above, below, upper);
        rows[row + block] = builder.CreateShuffleVector(above, below, lower);
      }
  }
}

/// Transposes the square that lies at each place of the rows. Each round interleaves pairs of rows
/// within those places, which is one instruction if they have 16 bytes.
void transpose_side_by_side(IRBuilderBase& builder, SmallVectorImpl<Value*>& rows) {
  const unsigned side = rows.size(),
                 width = cast<FixedVectorType>(rows[0]->getType())->getNumElements();
  std::array<SmallVector<int>, 2> halves;
  for (auto [half, picks] : enumerate(halves))
    for (unsigned i = 0; i < width; ++i)
      picks.push_back(i - i % side + half * side / 2 + i % side / 2 + i % 2 * width);
  for (unsigned round = 1; round < side; round *= 2) {
    SmallVector<Value*> next;
    for (unsigned row = 0; row < side / 2; ++row)
      for (const SmallVector<int>& picks : halves)
        next.push_back(builder.CreateShuffleVector(rows[row], rows[row + side / 2], picks));
    rows = next;
  }
}

/// Each band is made of pieces of `side` elements. Gives the first pieces of all as one vector,
/// then the second ones, and so on.
SmallVector<Value*, 4> join_bands(IRBuilderBase& builder, SmallVector<Value*, 4> bands,
                                  unsigned side) {
  const unsigned width = cast<FixedVectorType>(bands[0]->getType())->getNumElements();
  if (bands.size() * side == width) {
    transpose(builder, bands);
    return bands;
  }
  SmallVector<Value*, 4> joined;
  for (unsigned place = 0; place < width; place += side) {
    SmallVector<Value*, 4> pieces;
    for (Value* band : bands)
      pieces.push_back(builder.CreateShuffleVector(band, createSequentialMask(place, side, 0)));
    joined.push_back(pieces.size() == 1 ? pieces[0] : concatenateVectors(builder, pieces));
  }
  return joined;
}

/// An access as squares, each of `side` lanes and as many elements.
struct Squares {
  Squares(LaneBuilder& builder, Instruction& access)
      : b(builder), type(cast<FixedVectorType>(getLoadStoreType(&access))),
        size(type->getScalarSizeInBits() / 8),
        side(std::min({b.lanes, type->getNumElements(),
                       (size < 4 ? narrow_square_bytes : b.target.vector_bytes) / size})),
        alignment(commonAlignment(getLoadStoreAlignment(&access), size)) {
    Value* address = getLoadStorePointerOperand(&access);
    for (unsigned lane = 0; lane < b.lanes; ++lane) {
      Value* own = b.getInt32(lane);
      if (!b.all_active() && isa<LoadInst>(access))
        own = b.CreateSelect(b.CreateExtractElement(b.mask, lane), own, b.first_active_lane());
      starts.push_back(b.in_lane(address, own));
    }
  }

  Value* address(unsigned lane, unsigned element) const {
    return b.CreatePtrAdd(starts[lane], b.getInt64(element * size));
  }

  LaneBuilder& b;
  FixedVectorType* type;
  unsigned size, side;
  Align alignment;
  SmallVector<Value*> starts;
};

} // namespace

bool can_transpose(const LaneBuilder& b, const Instruction& access) {
  const auto* type = dyn_cast<FixedVectorType>(getLoadStoreType(&access));
  return type && b.target.has_vector_lanes && !access.isAtomic() && !access.isVolatile() &&
         isPowerOf2_32(type->getNumElements()) &&
         is_contained({8U, 16U, 32U, 64U}, type->getScalarSizeInBits());
}

Value* load_transposed(LaneBuilder& b, LoadInst& load) {
  const Squares squares(b, load);
  // Short rows share their pages, where the hardware's prefetcher sees no stream.
  if (const std::int64_t stride = b.shapes[load.getPointerOperand()].stride.value_or(0);
      stride > 0 && stride < page_bytes)
    for (Value* start : squares.starts)
      emit_prefetch(b, b.CreatePtrAdd(start, b.getInt64(2 * b.lanes * stride)));
  // Whole registers are loaded, as lines that compete for one set of the cache do not stay there.
  const unsigned length = squares.type->getNumElements();
  const bool is_narrow = squares.size < 4;
  const unsigned width =
      is_narrow ? std::min(length, b.target.vector_bytes / squares.size) : squares.side;
  Type* row_type = FixedVectorType::get(squares.type->getElementType(), width);
  Value* result = PoisonValue::get(b.wide_type(squares.type));
  for (unsigned element = 0; element < length; element += width) {
    // For each column of the squares, a register from each band of lanes.
    SmallVector<SmallVector<Value*, 4>> columns(squares.side);
    for (unsigned lane = 0; lane < b.lanes; lane += squares.side) {
      SmallVector<Value*> rows;
      for (unsigned row = 0; row < squares.side; ++row)
        rows.push_back(with_alias_metadata(
            b.CreateAlignedLoad(row_type, squares.address(lane + row, element), squares.alignment),
            load));
      if (is_narrow)
        transpose_side_by_side(b, rows);
      else
        transpose(b, rows);
      for (auto [bands, row] : zip(columns, rows)) bands.push_back(row);
    }
    for (auto [column, bands] : enumerate(columns))
      for (auto [place, wide] : enumerate(join_bands(b, bands, squares.side)))
        result = b.CreateInsertValue(result, wide, element + place * squares.side + column);
  }
  return result;
}

void store_transposed(LaneBuilder& b, StoreInst& store) {
  const Squares squares(b, store);
  Value* values = b.wide(store.getValueOperand());
  for (unsigned lane = 0; lane < b.lanes; lane += squares.side)
    for (unsigned element = 0; element < squares.type->getNumElements(); element += squares.side) {
      SmallVector<Value*> rows;
      for (unsigned column = 0; column < squares.side; ++column)
        rows.push_back(b.CreateShuffleVector(b.CreateExtractValue(values, element + column),
                                             createSequentialMask(lane, squares.side, 0)));
      transpose(b, rows);
      for (auto [row, piece] : enumerate(rows))
        emit_if(b, b.CreateExtractElement(b.mask, lane + row), [&] {
          with_alias_metadata(
              b.CreateAlignedStore(piece, squares.address(lane + row, element), squares.alignment),
              store);
        });
    }
}

} // namespace cliffless
