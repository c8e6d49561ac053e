// Loads and stores across lanes. No form writes a byte that no active lane writes, or reads outside
// the stretch between the lowest and the highest byte that active lanes read.
//
// On a SIMT target lanes make scalar accesses at constant distances, with all the alignment that is
// known. LLVM then removes those that neighbours share and joins the rest.
#include "compiler/analysis/accesses.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Beyond this many elements between lanes, scalar loads beat wide loads and shuffles.
constexpr std::int64_t widest_shuffled_stride = 4;
constexpr std::int64_t line_bytes = 64;

/// One load or store of the scalar function.
class Access {
public:
  Access(LaneBuilder& builder, Instruction& instruction)
      : b_(builder), instruction_(instruction), address_(getLoadStorePointerOperand(&instruction)),
        type_(getLoadStoreType(&instruction)), size_(access_size(instruction)),
        shape_(b_.shapes[address_]) {}

  Value* load() {
    if (!has_vector_form()) return b_.replicate(instruction_);
    if (!has_vector_lanes()) return shape_.is_regular() ? lane_by_lane() : gather();
    if (!shape_.is_regular())
      return access_by_pieces_or(b_, instruction_, [&] { return gather(); });
    if (shape_.stride == size_ && is_interleaved(instruction_)) return load_run(0);
    if (shape_.stride == size_ && !b_.all_active() && has_masked_form()) return load_masked();
    if (shape_.stride == size_ || shape_.stride == -size_ || is_shuffled_stride())
      return b_.if_all_active([&] { return load_whole(); }, [&] { return gather(); });
    return gather();
  }

  void store() {
    Value* scalar = instruction_.getOperand(0);
    if (!has_vector_form()) {
      b_.replicate(instruction_);
    } else if (shape_.is_uniform()) {
      Value* last = b_.last_active_lane();
      b_.copy_with(instruction_, [&](Value* operand) { return b_.in_lane(operand, last); });
    } else if (shape_.stride == size_ && is_interleaved(instruction_)) {
      store_run(b_.all_active() ? b_.wide(scalar) : b_.blend(b_.mask, b_.wide(scalar), load_run(0)),
                0);
    } else if (has_vector_lanes() && shape_.stride == size_) {
      store_contiguous(b_.wide(scalar));
    } else if (has_vector_lanes() && shape_.stride == -size_) {
      b_.if_all_active(
          [&] { return store_run(b_.CreateVectorReverse(b_.wide(scalar)), last_offset()); },
          [&] { return b_.replicate(instruction_); });
    } else if (has_vector_lanes() && !shape_.is_regular()) {
      access_by_pieces_or(b_, instruction_, [&] { return scatter(); });
    } else {
      scatter();
    }
  }

private:
  bool has_vector_lanes() const { return b_.target.has_vector_lanes; }
  std::int64_t last_offset() const { return *shape_.stride * (b_.lanes - 1); }

  bool has_vector_form() const {
    return !instruction_.isAtomic() && !instruction_.isVolatile() &&
           VectorType::isValidElementType(type_) && isPowerOf2_64(size_) && size_ <= 8 &&
           instruction_.getDataLayout().typeSizeEqualsStoreSize(type_);
  }

  bool has_masked_form() const { return size_ >= b_.target.narrowest_masked_element; }

  bool is_shuffled_stride() const {
    return shape_.stride > 0 && *shape_.stride % size_ == 0 &&
           *shape_.stride <= widest_shuffled_stride * size_;
  }

  /// Of the address that is `offset` bytes from the first lane's.
  Align alignment_at(std::int64_t offset) const {
    Align alignment = getLoadStoreAlignment(&instruction_);
    if (!shape_.is_regular()) return alignment;
    // A neighbour of an aligned element, such as a[x - 1], has aligned lanes further on.
    APInt constant(64, 0);
    const Value* base =
        address_->stripAndAccumulateConstantOffsets(instruction_.getDataLayout(), constant, true);
    const Align of_base(1ULL << std::min(b_.shapes[base].zero_bits, 6U));
    return std::max({commonAlignment(alignment, MinAlign(offset, *shape_.stride)),
                     commonAlignment(Align(1ULL << std::min(shape_.zero_bits, 6U)), offset),
                     commonAlignment(of_base, constant.getSExtValue() + offset)});
  }

  Instruction* with_alias_metadata(Instruction* access) const {
    if (isa<StoreInst>(access)) access->copyMetadata(instruction_, LLVMContext::MD_nontemporal);
    return cliffless::with_alias_metadata(access, instruction_);
  }

  Value* at(std::int64_t offset) {
    return b_.CreatePtrAdd(b_.first(address_), b_.getInt64(offset));
  }

  Value* load_run(std::int64_t offset) {
    return with_alias_metadata(
        b_.CreateAlignedLoad(b_.wide_type(type_), at(offset), alignment_at(offset)));
  }

  Value* store_run(Value* values, std::int64_t offset) {
    Align alignment = alignment_at(offset);
    if (instruction_.hasMetadata(LLVMContext::MD_nontemporal))
      alignment = std::max(alignment, Align(16));
    return with_alias_metadata(b_.CreateAlignedStore(values, at(offset), alignment));
  }

  Value* load_masked() {
    const auto masked = [&] {
      return with_alias_metadata(
          b_.load_lanes(b_.wide_type(type_), b_.first(address_), alignment_at(0), b_.mask));
    };
    // The CPUs whose gathers are slow also fetch nothing ahead for masked loads.
    const auto* array = dyn_cast<Argument>(getUnderlyingObject(address_));
    if (b_.target.fast_gather || !array || !field_offset(*array)) return masked();
    return b_.if_all_active([&] { return load_run(0); }, masked);
  }

  /// With all lanes active.
  Value* load_whole() {
    if (shape_.stride == size_) return load_run(0);
    if (shape_.stride == -size_) return b_.CreateVectorReverse(load_run(last_offset()));
    // The last run is moved back, so that it ends with the last lane's element.
    const int lanes = b_.lanes, stride = *shape_.stride / size_;
    SmallVector<Value*> runs;
    for (int run = 0; run < stride; ++run)
      runs.push_back(load_run((run * lanes - (run == stride - 1 ? run : 0)) * size_));
    SmallVector<int> picks;
    for (int element = 0; element < lanes * stride; element += stride)
      picks.push_back(element < (stride - 1) * lanes ? element : element + stride - 1);
    Value* all = concatenateVectors(b_, runs);
    for (Value* run : runs) cast<Instruction>(run)->setMetadata(LLVMContext::MD_tbaa, nullptr);
    return b_.CreateShuffleVector(all, picks);
  }

  void store_contiguous(Value* values) {
    const auto masked = [&]() -> Value* {
      if (!has_masked_form()) return b_.replicate(instruction_);
      return with_alias_metadata(
          b_.CreateMaskedStore(values, b_.first(address_), alignment_at(0), b_.mask));
    };
    // Without mask registers, a masked store is slow enough to be worth a branch.
    if (!b_.all_active() && b_.target.has_mask_registers &&
        !instruction_.hasMetadata(LLVMContext::MD_nontemporal))
      masked();
    else
      b_.if_all_active([&] { return store_run(values, 0); }, masked);
  }

  Value* lane_by_lane() {
    const auto one = [&](Value* lane) {
      Instruction* copy =
          b_.copy_with(instruction_, [&](Value* operand) { return b_.in_lane(operand, lane); });
      setLoadStoreAlignment(
          copy, alignment_at(shape_.stride.value_or(0) * cast<ConstantInt>(lane)->getSExtValue()));
      return copy;
    };
    return b_.if_all_active([&] { return b_.for_all_lanes(instruction_.getType(), one); },
                            [&] { return b_.replicate(instruction_); });
  }

  Value* gather() {
    // A load for each lane runs no quicker, and LLVM's strength reduction takes long over them.
    const bool has_instruction = b_.target.fast_gather && size_ >= 4;
    if (shape_.is_regular() && b_.all_active() && !has_instruction) return lane_by_lane();
    return access_by_few_lanes_or(
        b_, instruction_, [&] { return cliffless::gather(b_, cast<LoadInst>(instruction_)); });
  }

  Value* scatter() {
    if (b_.target.fast_gather && b_.target.has_mask_registers && size_ >= 4)
      return access_by_few_lanes_or(b_, instruction_, [&] {
        return with_alias_metadata(
            b_.CreateMaskedScatter(b_.wide(instruction_.getOperand(0)), b_.wide(address_),
                                   getLoadStoreAlignment(&instruction_), b_.mask));
      });
    if (shape_.is_regular() || !has_vector_lanes()) return lane_by_lane();
    return scatter_by_indices(b_, cast<StoreInst>(instruction_));
  }

  LaneBuilder& b_;
  Instruction& instruction_;
  Value* address_;
  Type* type_;
  std::int64_t size_;
  Shape shape_;
};

} // namespace

Instruction* with_alias_metadata(Instruction* wide, const Instruction& scalar) {
  wide->copyMetadata(scalar,
                     {LLVMContext::MD_tbaa, LLVMContext::MD_alias_scope, LLVMContext::MD_noalias});
  if (isa<LoadInst>(wide)) wide->copyMetadata(scalar, LLVMContext::MD_invariant_load);
  return wide;
}

void emit_prefetch(IRBuilderBase& builder, Value* address) {
  builder.CreateIntrinsic(Intrinsic::prefetch, address->getType(),
                          {address, builder.getInt32(0), builder.getInt32(3), builder.getInt32(1)});
}

Value* widen_prefetch(LaneBuilder& b, CallInst& prefetch) {
  const std::int64_t stride = b.shapes[prefetch.getArgOperand(0)].stride.value_or(0);
  if (!b.target.has_vector_lanes || stride <= 0 || stride > line_bytes)
    return b.replicate(prefetch);
  for (unsigned lane = 0; lane < b.lanes; lane += line_bytes / stride)
    b.copy_with(prefetch, [&](Value* operand) { return b.in_lane(operand, b.getInt32(lane)); });
  return nullptr;
}

Value* widen_load(LaneBuilder& builder, LoadInst& load) { return Access(builder, load).load(); }

void widen_store(LaneBuilder& builder, StoreInst& store) { Access(builder, store).store(); }

} // namespace cliffless
