// Lets the lanes of a CPU walk a row each without gathers.
//
//   for (k) s += a[x][k]     =>     for (k0 by 16) { t[0..16] = a[x][k0..k0 + 16];
//                                                   for (k < 16) s += t[k] }
//
// Widening makes the copy one load for each lane and a transposition in registers, and lays `t` out
// lane by lane. Stores are collected in the same way, and made at the end of a chunk. The copy
// holds exactly the elements that the chunk's rounds access, and CountedLoop::can_stage says why
// they may move. The rounds that fill no chunk run as before.
//
// It gives up on loops that the lanes leave at different times, and on conditional accesses.
#include "compiler/ir/control.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/nests/chunks.hpp"
#include "compiler/nests/loop_nest.hpp"
#include "compiler/nests/nests.hpp"
#include "compiler/passes/choose_lanes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/widen/widen.hpp"

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t line_bytes = 64, shortest_chunk = 4, longest_chunk = 32;
constexpr std::size_t most_rows = 4;
/// In work-items times rounds.
constexpr std::uint64_t least_work = 1 << 14;

void stage(const Chunks& chunks, std::uint64_t length, Instruction& access, bool is_reversed,
           const Rematerializer& rematerializer) {
  Type* element = getLoadStoreType(&access);
  Type* vector = FixedVectorType::get(element, length);
  IRBuilder<> builder(isa<LoadInst>(access) ? chunks.begin : chunks.end);
  Value* buffer = emit_variable(builder, ArrayType::get(element, length), "row");
  const auto slot = [&](std::uint64_t place) {
    return builder.CreateConstGEP1_64(element, buffer, is_reversed ? length - 1 - place : place);
  };
  Value* lowest = builder.CreateAdd(chunks.first, builder.getInt64(is_reversed ? length - 1 : 0),
                                    "", true, true);
  Value* address = rematerializer.emit(builder, *address_of(access), lowest);
  const Align alignment = getLoadStoreAlignment(&access);
  if (isa<LoadInst>(access)) {
    Value* row = with_alias_metadata(builder.CreateAlignedLoad(vector, address, alignment), access);
    for (std::uint64_t place = 0; place < length; ++place)
      builder.CreateStore(builder.CreateExtractElement(row, place), slot(place));
  } else {
    Value* row = PoisonValue::get(vector);
    for (std::uint64_t place = 0; place < length; ++place)
      row = builder.CreateInsertElement(row, builder.CreateLoad(element, slot(place)), place);
    with_alias_metadata(builder.CreateAlignedStore(row, address, alignment), access);
  }

  Instruction& copy = chunks.copy_of(access);
  builder.SetInsertPoint(&copy);
  redirect(copy, builder.CreateGEP(element, buffer, chunks.offset));
}

/// Returns whether the loop walks rows.
bool transpose_in(Kernel& kernel, BasicBlock& header) {
  Function& item = *kernel.item;
  LoopAnalyses analyses(item);
  const std::optional<CountedLoop> counted =
      CountedLoop::of(*analyses.loops.getLoopFor(&header), analyses);
  if (!counted || !counted->can_run_in_chunks()) return false;
  const LaneShapes shapes(item, 16);
  const std::uint64_t rounds = counted->rounds.value_or(64);
  const std::uint64_t items = std::max(kernel.volume, kernel.extents[0].value.value_or(256));
  if ((!counted->rounds && shapes.is_divergent(*shapes.loops.getLoopFor(&header))) ||
      (!kernel.is_tiled && SaturatingMultiply(items, rounds) < least_work))
    return false;

  Rematerializer rematerializer(*counted, [](const Instruction&) { return true; });
  SmallVector<std::pair<Instruction*, bool>> rows;
  std::uint64_t length = shortest_chunk;
  for (Instruction* access : counted->accesses) {
    const std::int64_t size = access_size(*access),
                       along = counted->stride(kernel, *access).value_or(0);
    const std::optional<std::int64_t> across = likely_stride(shapes, *address_of(*access));
    if (std::abs(along) != size || across == 0 || is_dense(across, *access) ||
        !counted->can_stage(kernel, *access) || !rematerializer.can_emit(*address_of(*access)))
      continue;
    rows.emplace_back(access, along < 0);
    length = std::max(length, line_bytes / size);
  }
  length = std::min({length, kernel.is_tiled ? line_bytes : longest_chunk, bit_floor(rounds)});
  if (rows.empty() || rows.size() > most_rows || length < shortest_chunk) return false;

  if (!kernel.is_tiled && !kernel.may_tile(double(rounds * rows.size()) * cost_of_scattered_access))
    return false;

  const Chunks chunks(*counted, length);
  for (auto [access, is_reversed] : rows) {
    stage(chunks, length, *access, is_reversed, rematerializer);
    kernel.remark(Pass::tile, true, access, "blocks of rows are transposed in registers");
  }
  normalize_control_flow(item);
  return true;
}

} // namespace

void transpose_rows(Kernel& kernel) {
  Function& item = *kernel.item;
  const SmallVector<BasicBlock*> headers = innermost_headers(item);
  if (headers.empty() || kernel.disabled.contains(Pass::widen) || kernel.plan.tile_is_group ||
      kernel.plan.awaits_tiling)
    return;
  const unsigned native = kernel.target.vector_bytes / 4;
  if (!kernel.is_tiled && choose_simd_lanes(kernel, LaneShapes(item, 16)).lanes == 1) return;

  const bool has_lanes = kernel.is_tiled;
  bool has_changed = false;
  for (BasicBlock* header : headers)
    if (transpose_in(kernel, *header)) kernel.is_tiled = has_changed = true;
  if (!has_changed) return;
  if (!has_lanes) kernel.lanes = native;
  kernel.plan.awaits_tiling = false;
  run_passes(item, "simplifycfg,early-cse,adce", kernel.target.machine);
  normalize_control_flow(item);
}

} // namespace cliffless
