// Loads and stores whose addresses have no provable stride across the lanes.
//
// Many have one all the same, at least piece by piece: the rows of a narrow work-group, or an
// index that is clamped to a length in memory. Where the address looks that way, a test at run time
// chooses between one access for each piece and a gather.
//
//   tile[(x / 16) * 18 + x % 16], 32 lanes     =>     if (both halves are contiguous) two loads
//                                                     else a gather
//
// At a border, a clamped index is not contiguous but still rises by at most one from lane to lane.
// If a test finds all the lanes of a register between its first and its last, and those less than a
// register apart, then it loads that stretch and permutes it.
#include "compiler/analysis/accesses.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A gather or scatter takes as long for inactive lanes as for active ones. So many of its lanes
/// cost about as much as one round of a loop over the active ones, with its mispredictions.
constexpr unsigned lanes_for_one_access = 8;

/// An address as base[index] + constant, where only the index differs between lanes. The index
/// leaves the vector as narrow as it is, and the addressing mode does the rest.
class IndexedAddress {
public:
  IndexedAddress(LaneBuilder& builder, Instruction& access) : b_(builder) {
    index = address_of(access)->get()->stripAndAccumulateConstantOffsets(access.getDataLayout(),
                                                                         constant_, true);
    auto* element = dyn_cast<GetElementPtrInst>(index);
    if (!element || element->getNumIndices() != 1 ||
        !b_.shapes[element->getPointerOperand()].is_uniform())
      return;
    element_ = element;
    scale = access.getDataLayout().getTypeAllocSize(element->getSourceElementType());
    index = element->getOperand(1);
    if (auto* extension = dyn_cast<SExtInst>(index)) {
      index = extension->getOperand(0);
      may_wrap = !is_marked_regular(*extension);
    }
  }

  Value* of_lane(Value* indices, Value* lane) const {
    Value* address = b_.CreateExtractElement(indices, lane);
    if (element_)
      address = b_.CreateGEP(element_->getSourceElementType(),
                             b_.first(element_->getPointerOperand()), address);
    return b_.CreatePtrAdd(address, b_.getInt(constant_));
  }

  /// Inactive lanes repeat the index of an active one, so a load for them needs no branch.
  Value* valid_indices() const {
    Value* indices = b_.wide(index);
    if (b_.all_active()) return indices;
    Value* active = b_.CreateExtractElement(indices, b_.first_active_lane());
    return b_.blend(b_.mask, indices, b_.CreateVectorSplat(b_.lanes, active));
  }

  Value* index;           ///< The whole pointer, if it has no such form.
  std::int64_t scale = 0; ///< Bytes for each step of the index. Zero if it is the whole pointer.
  bool may_wrap = false;  ///< Neighbouring indices may be far apart once they are extended.

private:
  LaneBuilder& b_;
  GetElementPtrInst* element_ = nullptr;
  APInt constant_{64, 0};
};

/// The guess that the lanes fall into pieces, each of which is contiguous or has one address.
class Pieces {
public:
  Pieces(LaneBuilder& builder, Instruction& access)
      : b_(builder), access_(access), address_(builder, access),
        guess_(likely_pieces(b_.shapes, getLoadStorePointerOperand(&access), Guess::to_be_tested)),
        size_(access_size(access)) {}

  bool are_worth_a_test() const {
    return b_.guesses_addresses && is_likely_in_pieces(b_.shapes, access_) && address_.scale != 0 &&
           *guess_.stride % address_.scale == 0 && !address_.may_wrap;
  }

  /// Whether the guess is right for all active lanes.
  Value* test() {
    indices_ =
        b_.CreateFreeze(guess_.stride == 0 ? address_.valid_indices() : b_.wide(address_.index));
    SmallVector<int> firsts;
    SmallVector<Constant*> steps;
    for (unsigned lane = 0; lane < b_.lanes; ++lane) {
      firsts.push_back(lane - lane % guess_.length);
      steps.push_back(ConstantInt::get(address_.index->getType(),
                                       lane % guess_.length * *guess_.stride / address_.scale));
    }
    Value* guessed =
        b_.CreateAdd(b_.CreateShuffleVector(indices_, firsts), ConstantVector::get(steps));
    Value* is_wrong = b_.CreateICmpNE(indices_, guessed);
    is_wrong = guess_.stride == 0 || size_ >= b_.target.narrowest_masked_element
                   ? b_.CreateAnd(is_wrong, b_.mask)
                   : b_.CreateOr(is_wrong, b_.CreateNot(b_.mask));
    return b_.CreateNot(b_.any_of_lanes(is_wrong));
  }

  Value* load() {
    Type* element = access_.getType();
    Type* piece = FixedVectorType::get(element, guess_.length);
    const auto load_piece = [&](unsigned first) -> Value* {
      if (guess_.stride == 0)
        return b_.CreateVectorSplat(
            guess_.length,
            with_alias_metadata(b_.CreateAlignedLoad(element, start(first), alignment()), access_));
      if (!is_masked())
        return with_alias_metadata(b_.CreateAlignedLoad(piece, start(first), alignment()), access_);
      return with_alias_metadata(
          b_.load_lanes(piece, start(first), alignment(), slice(b_.mask, first)), access_);
    };
    SmallVector<Value*> pieces;
    for (unsigned first = 0; first < b_.lanes; first += guess_.length)
      pieces.push_back(load_piece(first));
    return pieces.size() == 1 ? pieces.front() : concatenateVectors(b_, pieces);
  }

  Value* store() {
    Value* values = b_.wide(access_.getOperand(0));
    const auto store_all = [&](bool masked) -> Value* {
      for (unsigned first = 0; first < b_.lanes; first += guess_.length) {
        Value* piece = slice(values, first);
        Value* address = start(first);
        if (masked)
          with_alias_metadata(
              b_.CreateMaskedStore(piece, address, alignment(), slice(b_.mask, first)), access_);
        else
          with_alias_metadata(b_.CreateAlignedStore(piece, address, alignment()), access_);
      }
      return nullptr;
    };
    if (!is_masked()) return store_all(false);
    return b_.if_all_active([&] { return store_all(false); }, [&] { return store_all(true); });
  }

private:
  bool is_masked() const { return !b_.all_active() && size_ >= b_.target.narrowest_masked_element; }
  Align alignment() const { return commonAlignment(getLoadStoreAlignment(&access_), size_); }
  Value* start(unsigned first) const { return address_.of_lane(indices_, b_.getInt32(first)); }

  Value* slice(Value* vector, unsigned first) const {
    return b_.CreateShuffleVector(vector, createSequentialMask(first, guess_.length, 0));
  }

  LaneBuilder& b_;
  Instruction& access_;
  IndexedAddress address_;
  LikelyPieces guess_;
  std::int64_t size_;
  Value* indices_ = nullptr;
};

/// The guess that each register's worth of lanes loads from a stretch that one register holds.
class Windows {
public:
  Windows(LaneBuilder& builder, LoadInst& load)
      : b_(builder), load_(load), address_(builder, load), size_(access_size(load)),
        width_(b_.target.vector_bytes / size_), length_(std::min(b_.lanes, width_)) {}

  bool are_worth_a_test() const {
    const std::optional<std::int64_t> stride = likely_stride(b_.shapes, load_.getPointerOperand());
    return !b_.guesses_addresses && size_ >= b_.target.narrowest_permuted_element &&
           !load_.getType()->isPointerTy() && address_.scale == size_ && !address_.may_wrap &&
           (stride == 0 || stride == size_);
  }

  Value* test() {
    indices_ = b_.CreateFreeze(b_.wide(address_.index));
    if (!b_.all_active())
      indices_ = b_.CreateSelect(
          b_.mask, indices_,
          b_.CreateVectorSplat(b_.lanes, b_.CreateExtractElement(indices_, b_.last_active_lane())));
    offsets_ = b_.CreateSub(indices_, spread(indices_, 0));
    // A last lane that is too far away exceeds this too.
    Value* limit = b_.CreateAnd(spread(offsets_, length_ - 1), width_ - 1);
    return b_.CreateNot(b_.any_of_lanes(b_.CreateICmpUGT(offsets_, limit)));
  }

  Value* load() {
    Type* element = b_.getIntNTy(8 * size_);
    auto* whole = FixedVectorType::get(element, width_);
    SmallVector<Constant*> places;
    for (unsigned place = 0; place < width_; ++place)
      places.push_back(ConstantInt::get(element, place));
    Value* offsets = b_.CreateZExtOrTrunc(offsets_, b_.wide_type(element));
    SmallVector<Value*> pieces;
    for (unsigned first = 0; first < b_.lanes; first += length_) {
      Value* span = b_.CreateShuffleVector(offsets, SmallVector<int>(width_, first + length_ - 1));
      Value* stretch =
          with_alias_metadata(b_.load_lanes(whole, address_.of_lane(indices_, b_.getInt32(first)),
                                            commonAlignment(load_.getAlign(), size_),
                                            b_.CreateICmpULE(ConstantVector::get(places), span)),
                              load_);
      Value* own =
          b_.CreateShuffleVector(offsets, createSequentialMask(first, length_, width_ - length_));
      pieces.push_back(b_.CreateShuffleVector(b_.target.permute(b_, stretch, own),
                                              createSequentialMask(0, length_, 0)));
    }
    return b_.CreateBitCast(pieces.size() == 1 ? pieces.front() : concatenateVectors(b_, pieces),
                            b_.wide_type(load_.getType()));
  }

private:
  /// Gives each lane the value of that place in its register.
  Value* spread(Value* values, unsigned place) const {
    SmallVector<int> picks;
    for (unsigned lane = 0; lane < b_.lanes; ++lane) picks.push_back(lane - lane % length_ + place);
    return b_.CreateShuffleVector(values, picks);
  }

  LaneBuilder& b_;
  LoadInst& load_;
  IndexedAddress address_;
  std::int64_t size_;
  unsigned width_, length_; ///< The elements of a register, and the lanes that share one.
  Value *indices_ = nullptr, *offsets_ = nullptr;
};

} // namespace

Value* gather(LaneBuilder& b, LoadInst& load) {
  if (b.target.fast_gather && access_size(load) >= 4)
    return with_alias_metadata(b.load_lanes(b.wide_type(load.getType()),
                                            b.wide(load.getPointerOperand()), load.getAlign(),
                                            b.mask),
                               load);
  const IndexedAddress address(b, load);
  Value* indices = address.valid_indices();
  return b.for_all_lanes(load.getType(), [&](Value* lane) {
    return with_alias_metadata(
        b.CreateAlignedLoad(load.getType(), address.of_lane(indices, lane), load.getAlign()), load);
  });
}

Value* scatter_by_indices(LaneBuilder& b, StoreInst& store) {
  const IndexedAddress address(b, store);
  const auto one = [&](Value* lane) {
    return with_alias_metadata(b.CreateAlignedStore(b.in_lane(store.getValueOperand(), lane),
                                                    address.of_lane(b.wide(address.index), lane),
                                                    store.getAlign()),
                               store);
  };
  return b.if_all_active([&] { return b.for_all_lanes(store.getType(), one); },
                         [&] { return b.replicate(store); });
}

Value* update_by_indices(LaneBuilder& b, AtomicRMWInst& update) {
  const IndexedAddress address(b, update);
  const auto one = [&](Value* lane) {
    Value* place = address.of_lane(b.wide(address.index), lane);
    return b.copy_with(update, [&](Value* operand) {
      return operand == update.getPointerOperand() ? place : b.in_lane(operand, lane);
    });
  };
  const auto all = [&] { return b.for_all_lanes(b.getVoidTy(), one); };
  const auto some = [&] { return b.for_active_lanes(b.getVoidTy(), one); };
  // Only plain additions to a thread's own table are so quick that a loop over lanes shows.
  if (update.getSyncScopeID() == SyncScope::SingleThread) return b.if_all_active(all, some);
  return b.all_active() ? all() : some();
}

Value* access_by_few_lanes_or(LaneBuilder& b, Instruction& access,
                              LaneBuilder::ValueEmitter otherwise) {
  const unsigned few = b.lanes / lanes_for_one_access;
  if (!b.target.has_vector_lanes || !b.guesses_addresses || b.mask == b.entry_mask ||
      b.all_active() || few == 0)
    return otherwise();
  const IndexedAddress address(b, access);
  const auto one = [&](Value* lane) {
    const Use* pointer = address_of(access);
    Value* place = b.shapes[*pointer].is_regular() ? b.in_lane(*pointer, lane)
                                                   : address.of_lane(b.wide(address.index), lane);
    if (isa<LoadInst>(access))
      return with_alias_metadata(
          b.CreateAlignedLoad(access.getType(), place, getLoadStoreAlignment(&access)), access);
    return with_alias_metadata(b.CreateAlignedStore(b.in_lane(access.getOperand(0), lane), place,
                                                    getLoadStoreAlignment(&access)),
                               access);
  };
  Value* active = b.CreateUnaryIntrinsic(Intrinsic::ctpop, b.bits_of(b.mask));
  return b.choose(
      b.CreateICmpULE(active, b.getIntN(b.lanes, few)),
      [&] { return b.for_active_lanes(access.getType(), one); }, otherwise);
}

Value* access_by_pieces_or(LaneBuilder& b, Instruction& access,
                           LaneBuilder::ValueEmitter otherwise) {
  if (auto* load = dyn_cast<LoadInst>(&access))
    if (Windows windows(b, *load); windows.are_worth_a_test())
      return b.choose(windows.test(), [&] { return windows.load(); }, otherwise, Odds::likely);
  Pieces pieces(b, access);
  if (!pieces.are_worth_a_test()) return otherwise();
  return b.choose(
      pieces.test(), [&] { return isa<LoadInst>(access) ? pieces.load() : pieces.store(); },
      otherwise, Odds::likely);
}

} // namespace cliffless
