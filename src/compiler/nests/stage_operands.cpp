// Stages the operands of a GPU's loops in local memory, a chunk of rounds at a time.
//
//   for (k) s += a[y][k] * b[k][x]     =>     for (k0 by 16) {
//                                               A, B = what the threads have fetched;  barrier
//                                               fetch the next chunk of a and b, coalesced
//                                               for (k < 16) s += A[k][y] * B[k][x];  barrier }
//
// That serves loads that a tile shares, and rows that each work-item walks, stores too. A thread
// only makes an access that some work-item of its block makes in that chunk, by evaluating the
// address for that work-item and round. CountedLoop::can_stage says why it may come earlier or
// later, and barriers order it with the work-item's other accesses. All threads meet them, as the
// loop's control flow is the same for the whole tile. The rounds that fill no chunk run as before.
#include "compiler/nests/stage_operands.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/named_calls.hpp"
#include "compiler/nests/chunks.hpp"
#include "compiler/nests/dependence.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// What every GPU offers a block.
constexpr std::uint64_t most_local_bytes = 32 << 10;
constexpr std::uint64_t longest_chunk = 128, shortest_chunk = 4;
constexpr std::uint64_t wide_bytes = 16;
constexpr StringRef scratch_flag = "cliffless.scratch_size";

/// In local memory it is a table of rounds and of offsets in its side.
struct Operand {
  Instruction* access;
  const BlockTile::Side* side; ///< Null if the whole tile has one value in a round.
  bool rounds_are_adjacent;    ///< In global memory, rather than work-items.
  /// Each row of a work-item is contiguous and aligned, so that 16 bytes of it can move at once.
  bool is_aligned = false;

  // What lay_out() decides.
  std::uint64_t start = 0, round_pitch = 0, offset_pitch = 0;
  std::uint64_t run = 1; ///< How many rounds a thread moves together.

  std::uint64_t size() const { return access_size(*access); }
  std::uint64_t width() const { return side ? side->tiling.size : 1; }
  Type* run_type() const {
    Type* element = getLoadStoreType(access);
    return run > 1 ? FixedVectorType::get(element, run) : element;
  }
  Align local_alignment() const { return Align(size() * run); }
  Align global_alignment() const {
    return run > 1 ? local_alignment() : getLoadStoreAlignment(access);
  }
};

/// Gives each operand its place, and returns the bytes of all. Padding spreads neighbouring threads
/// over the banks, and keeps wide accesses aligned.
std::uint64_t lay_out(MutableArrayRef<Operand> operands, std::uint64_t length) {
  std::uint64_t end = 0;
  for (Operand& operand : operands) {
    const std::uint64_t size = operand.size();
    const bool moves_wide = operand.is_aligned && length * size % wide_bytes == 0;
    operand.start = end;
    operand.run = moves_wide ? wide_bytes / size : 1;
    if (moves_wide || !operand.side) {
      operand.round_pitch = size;
      operand.offset_pitch = alignTo(length * size, wide_bytes) | wide_bytes;
      end += operand.width() * operand.offset_pitch;
    } else {
      const std::uint64_t padding =
          std::clamp<std::uint64_t>(operand.side->adjacent * size, 4, wide_bytes);
      operand.round_pitch = operand.width() * size + (operand.rounds_are_adjacent ? padding : 0);
      operand.offset_pitch = size;
      end += alignTo(length * operand.round_pitch, wide_bytes);
    }
  }
  return end;
}

std::uint64_t chunk_length(MutableArrayRef<Operand> operands, const BlockTile& tile,
                           std::optional<std::uint64_t> rounds) {
  const auto fits = [&](std::uint64_t length) {
    const std::uint64_t bytes = lay_out(operands, length);
    std::uint64_t words = 0;
    for (const Operand& operand : operands)
      if (isa<LoadInst>(operand.access) && operand.side)
        words += divideCeil(length / operand.run * operand.width(), tile.thread.extent) *
                 divideCeil(operand.size() * operand.run, 4);
    return words <= tile.spare_words && bytes <= most_local_bytes;
  };
  std::uint64_t longest = longest_chunk;
  while (longest > 1 && !fits(longest)) longest /= 2;
  if (!rounds || *rounds % longest <= *rounds / 16) return longest;
  if (*rounds < longest) return *rounds;
  std::uint64_t best = longest;
  for (std::uint64_t length = longest; length > longest / 2;
       length -= std::max<std::uint64_t>(longest / 8, 1))
    if (*rounds % length < *rounds % best) best = length;
  return best;
}

class Stager {
public:
  Stager(LoopNest& nest, const BlockTile& tile, const CountedLoop& counted,
         const Rematerializer& rematerializer, std::uint64_t length)
      : nest_(nest), tile_(tile), rematerializer_(rematerializer), length_(length),
        chunks_(counted, length), b_(chunks_.before) {}

  void run(ArrayRef<Operand> operands) {
    const auto loads = make_filter_range(operands, [](auto& o) { return isa<LoadInst>(o.access); });
    const auto stores =
        make_filter_range(operands, [](auto& o) { return isa<StoreInst>(o.access); });
    if (any_of(loads, [](const Operand& load) { return !is_invariant_load(*load.access); }))
      barrier(chunks_.before);

    SmallVector<PHINode*> fetched;
    b_.SetInsertPoint(chunks_.before);
    for (Value* value : fetch(loads, b_.getInt64(0))) {
      fetched.push_back(PHINode::Create(value->getType(), 2, "", chunks_.first->getIterator()));
      fetched.back()->addIncoming(value, chunks_.before->getParent());
    }
    // With these after the fetches, LLVM cannot sink those to where their values are used.
    barrier(chunks_.before);
    barrier(chunks_.end);

    b_.SetInsertPoint(chunks_.begin);
    PHINode** value = fetched.begin();
    for (const Operand& load : loads)
      for_own_elements(load, [&](const Element& element) {
        store_if(element.exists,
                 b_.CreateAlignedStore(*value++, slot(load, element.round, element.offset),
                                       load.local_alignment()));
      });
    barrier(chunks_.begin);
    Value* next = b_.CreateBinaryIntrinsic(
        Intrinsic::umin, b_.CreateAdd(chunks_.first, b_.getInt64(length_), "", true, true),
        chunks_.last_first);
    for (auto [phi, ahead] : zip(fetched, fetch(loads, next)))
      phi->addIncoming(ahead, chunks_.end->getParent());

    for (const Operand& operand : operands) {
      Instruction& copy = chunks_.copy_of(*operand.access);
      b_.SetInsertPoint(&copy);
      redirect(copy,
               slot(operand, chunks_.offset, operand.side ? operand.side->offset : b_.getInt64(0)));
    }
    if (stores.empty()) return;
    b_.SetInsertPoint(chunks_.end);
    for (const Operand& store : stores) flush(store);
    barrier(chunks_.after);
  }

  void unroll(std::uint64_t instructions_in_round) const {
    const std::uint64_t count =
        std::clamp<std::uint64_t>(bit_floor(tile_.unrolled_instructions / instructions_in_round),
                                  shortest_chunk, bit_ceil(length_));
    LLVMContext& context = b_.getContext();
    MDNode* hint =
        MDNode::get(context, {MDString::get(context, "llvm.loop.unroll.count"),
                              ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context),
                                                                       std::min(count, length_)))});
    chunks_.latch->setMetadata(LLVMContext::MD_loop,
                               makePostTransformationMetadata(context, nullptr, {}, hint));
  }

private:
  struct Element {
    Value *round, *offset, *exists;
  };

  void barrier(Instruction* before) {
    b_.SetInsertPoint(before);
    emit_call(b_, "__cliffless_group_barrier", b_.getVoidTy());
  }

  void store_if(Value* condition, Instruction* store) {
    if (condition == b_.getTrue()) return;
    Instruction* position = &*b_.GetInsertPoint();
    store->moveBefore(SplitBlockAndInsertIfThen(condition, store, false)->getIterator());
    b_.SetInsertPoint(position);
  }

  Value* plus(Value* value, std::uint64_t number) {
    return b_.CreateAdd(value, b_.getInt64(number), "", true, true);
  }

  /// Neighbouring threads take elements that are neighbours in global memory. Where the numbers
  /// allow, a thread's elements are a constant apart.
  void for_own_elements(const Operand& operand, function_ref<void(const Element&)> visit) {
    const std::uint64_t threads = tile_.thread.extent, runs = length_ / operand.run,
                        total = runs * operand.width();
    const std::uint64_t fast = operand.rounds_are_adjacent ? runs : operand.width();
    const auto divided = [&](Value* number) {
      return std::pair(b_.CreateUDiv(number, b_.getInt64(fast)),
                       b_.CreateURem(number, b_.getInt64(fast)));
    };
    for (std::uint64_t first = 0; first < total; first += threads) {
      Value *thread = tile_.thread.index, *exists = b_.getTrue(), *high = nullptr, *low = nullptr;
      if (first + threads > total) {
        exists = b_.CreateICmpULT(thread, b_.getInt64(total - first));
        thread = b_.CreateSelect(exists, thread, b_.getInt64(0));
      }
      if (threads % fast == 0 || fast % threads == 0) {
        std::tie(high, low) = divided(thread);
        std::tie(high, low) = std::pair(plus(high, first / fast), plus(low, first % fast));
      } else {
        std::tie(high, low) = divided(plus(thread, first));
      }
      if (!operand.rounds_are_adjacent) std::swap(high, low);
      visit({b_.CreateMul(low, b_.getInt64(operand.run), "", true, true), high, exists});
    }
  }

  Value* slot(const Operand& operand, Value* round, Value* offset) {
    Value* area = argument(nest_.body, Parameter::group_scratch);
    LinearForm form(64);
    form.root = area;
    form.constant = operand.start;
    form.add(round, Extension::none, operand.round_pitch);
    form.add(offset, Extension::none, operand.offset_pitch);
    return form.emit(b_);
  }

  /// Of an element of the chunk that starts with the round `first`.
  Value* global_address(const Operand& operand, Value* first, const Element& element) {
    DenseMap<Value*, Value*> indices;
    if (const BlockTile::Side* side = operand.side)
      indices[side->tiling.whole.index] = side->tiling.index(b_, element.offset);
    Value* address =
        rematerializer_.emit(b_, *address_of(*operand.access),
                             b_.CreateAdd(first, element.round, "", true, true), indices);
    return LinearForm::of(address, nest_.body.getDataLayout()).emit(b_);
  }

  SmallVector<Value*> fetch(const auto& loads, Value* first) {
    SmallVector<Value*> values;
    for (const Operand& load : loads)
      for_own_elements(load, [&](const Element& element) {
        values.push_back(with_alias_metadata(
            b_.CreateAlignedLoad(load.run_type(), global_address(load, first, element),
                                 load.global_alignment()),
            *load.access));
      });
    return values;
  }

  void flush(const Operand& store) {
    for_own_elements(store, [&](const Element& element) {
      Value* value = b_.CreateAlignedLoad(
          store.run_type(), slot(store, element.round, element.offset), store.local_alignment());
      Value* is_due = b_.CreateAnd(store.side->tiling.stores(b_, element.offset), element.exists);
      Value* address = global_address(store, chunks_.first, element);
      store_if(is_due,
               with_alias_metadata(b_.CreateAlignedStore(value, address, store.global_alignment()),
                                   *store.access));
    });
  }

  LoopNest& nest_;
  const BlockTile& tile_;
  const Rematerializer& rematerializer_;
  std::uint64_t length_;
  Chunks chunks_;
  IRBuilder<> b_;
};

/// Nothing unless staging the access saves loads, or coalesces it.
std::optional<Operand> as_operand(const LoopNest& nest, const BlockTile& tile,
                                  ArrayRef<Dependence> on_side, const CountedLoop& counted,
                                  Instruction& access) {
  const BlockTile::Side* side = nullptr;
  for (auto [candidate, dependence] : zip(tile.sides, on_side))
    if (dependence.contains(*address_of(access)) && std::exchange(side, &candidate))
      return std::nullopt;
  const std::optional<std::int64_t> along = counted.stride(nest.kernel, access);
  const bool loads = isa<LoadInst>(access), is_product = tile.sides.size() > 1;
  if (along == 0 || (!loads && (is_product || !side))) return std::nullopt;
  const bool is_aligned = !is_product && along == access_size(access) &&
                          counted.starts_aligned(nest.kernel, access, Align(wide_bytes));
  if (!side) return Operand{&access, nullptr, true, is_aligned};

  const bool is_coalesced =
      is_dense(likely_stride(shapes_along(nest, side->tiling.whole), *address_of(access)), access);
  const bool walks_row = !is_coalesced && is_dense(along, access);
  return walks_row || is_product ? std::optional(Operand{&access, side, walks_row, is_aligned})
                                 : std::nullopt;
}

bool stage_loop(LoopNest& nest, const BlockTile& tile, BasicBlock& header) {
  Kernel& kernel = nest.kernel;
  LoopAnalyses analyses(nest.body);
  const std::optional<CountedLoop> counted =
      CountedLoop::of(*analyses.loops.getLoopFor(&header), analyses);
  if (!counted || !counted->can_run_in_chunks()) return false;
  SmallVector<Dependence, 2> on_side;
  for (const BlockTile::Side& side : tile.sides)
    if (!on_side.emplace_back(nest.body, *side.tiling.whole.index)
             .has_uniform_control(header.front()))
      return false;

  Rematerializer rematerializer(*counted, [&](const Instruction& instruction) {
    return none_of(on_side, [&](const Dependence& on) { return on.contains(&instruction); });
  });
  SmallVector<Operand> operands;
  for (Instruction* access : counted->accesses)
    if (counted->can_stage(kernel, *access) && rematerializer.can_emit(*address_of(*access)))
      if (const std::optional<Operand> operand = as_operand(nest, tile, on_side, *counted, *access))
        operands.push_back(*operand);
  if (none_of(operands, std::mem_fn(&Operand::side))) return false;
  const std::uint64_t length = chunk_length(operands, tile, counted->rounds);
  if (length < shortest_chunk) return false;

  std::uint64_t instructions = 0, items = 1;
  for (const BasicBlock* block : counted->loop.blocks()) instructions += block->size();
  for (const BlockTile::Side& side : tile.sides) items *= side.tiling.size;
  kernel.module.setModuleFlag(Module::Override, scratch_flag,
                              std::uint32_t(std::max(module_flag(kernel.module, scratch_flag, 0),
                                                     lay_out(operands, length))));
  Stager stager(nest, tile, *counted, rematerializer, length);
  stager.run(operands);
  // Addresses and the counter are not repeated for each jammed work-item.
  stager.unroll(instructions + (items / tile.thread.extent - 1) * divideCeil(instructions, 10));
  for (const Operand& operand : operands)
    kernel.remark(Pass::tile, true, operand.access, "this access is staged in local memory");
  normalize_control_flow(nest.body);
  return true;
}

} // namespace

bool stage_operands(LoopNest& nest, const BlockTile& tile) {
  bool has_staged = false;
  for (BasicBlock* header : innermost_headers(nest.body))
    has_staged |= stage_loop(nest, tile, *header);
  describe_group_operations(nest.kernel.module);
  return has_staged;
}

} // namespace cliffless
