// Chooses what a GPU's blocks and threads run of a loop nest.
//
//   A product          16 x 16 threads, each with up to 8 x 8 work-items jammed; operands staged
//   A row for each     a thread for each work-item; rows staged, so that they are coalesced
//   A transposition    the same, once the dimension along which it loads is a loop
//   A shared table     a thread runs a few work-items, which share the loads of their loop
//
// schedule.cpp and stage_operands.cpp say why each step is right.
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/nests/nest_profile.hpp"
#include "compiler/nests/nests.hpp"
#include "compiler/nests/schedule.hpp"
#include "compiler/nests/stage_operands.hpp"
#include "compiler/passes/passes.hpp"

using namespace llvm;

namespace cliffless {
namespace {

/// A large GPU has about so many multiprocessors, and needs so many threads to hide their latency.
constexpr std::uint64_t multiprocessors = 120, enough_threads = 1 << 17;
/// Its bandwidth times its latency.
constexpr std::uint64_t words_in_flight = 2 << 20;
constexpr unsigned side_threads = 16, warp = 32;
constexpr unsigned spare_words_in_product = 16, unrolled_in_product = 4000, unrolled_in_row = 400;
constexpr unsigned most_carried_words = 64, most_jammed_instructions = 4000;

/// The threads of a block lie along the first axis, followed by the blocks along the lanes.
void commit(LoopNest& nest, const BlockTile& tile) {
  const Dimension blocks = tile.sides.front().tiling.tiles;
  const std::uint64_t threads = tile.thread.extent;
  const Dimension row = nest.add(blocks.extent * threads);
  IRBuilder<> builder(&*nest.start());
  Value* thread = builder.CreateURem(row.index, builder.getInt64(threads));
  Value* block = builder.CreateUDiv(row.index, builder.getInt64(threads));
  nest.replace(tile.thread, thread);
  nest.replace(blocks, block);
  if (tile.sides.size() > 1) nest.move_to_front(tile.sides.back().tiling.tiles);
  nest.move_to_front(row);
  run_passes(nest.body, "loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>",
             nest.kernel.target.machine);
  nest.commit();
  nest.kernel.block = {std::uint32_t(threads), 1, 1};
  nest.kernel.is_tiled = true;
}

/// A thread's work-items come in runs of `adjacent`, and the runs of the threads follow each other.
Value* offset_in_tile(IRBuilderBase& b, Value* thread, std::uint64_t threads, Value* own,
                      std::uint64_t adjacent) {
  const auto times = [&](Value* value, std::uint64_t factor) {
    return b.CreateMul(value, b.getInt64(factor), "", true, true);
  };
  Value* in_run = b.CreateURem(own, b.getInt64(adjacent));
  Value* runs_before = times(b.CreateUDiv(own, b.getInt64(adjacent)), threads * adjacent);
  return b.CreateAdd(times(thread, adjacent), b.CreateAdd(runs_before, in_run, "", true, true), "",
                     true, true);
}

bool tile_product(LoopNest& nest, const NestProfile& profile) {
  const std::array whole{profile.lanes, *profile.reuse};
  if (nest.kernel.target.most_threads < side_threads * side_threads) return false;
  std::array<std::uint64_t, 2> each{};
  for (auto [count, dimension] : zip(each, whole)) {
    count = std::min<std::uint64_t>(bit_floor(dimension.extent / side_threads), 8);
    while (count > 1 && alignTo(dimension.extent, count * side_threads) * 4 > dimension.extent * 5)
      count /= 2;
  }
  const auto is_too_large = [&](std::uint64_t items) {
    return items * profile.carried_words > most_carried_words ||
           items * profile.own_instructions > most_jammed_instructions ||
           (items > 4 && profile.items / items / (side_threads * side_threads) < multiprocessors);
  };
  while (each[0] * each[1] > 1 && is_too_large(each[0] * each[1])) each[each[1] >= each[0]] /= 2;
  if (each[0] * each[1] == 1) return false;

  BlockTile tile{
      {}, nest.add(side_threads * side_threads), spare_words_in_product, unrolled_in_product};
  IRBuilder<> builder(&*nest.start());
  Value* t = tile.thread.index;
  const std::array threads{builder.CreateURem(t, builder.getInt64(side_threads)),
                           builder.CreateUDiv(t, builder.getInt64(side_threads))};
  SmallVector<Dimension, 2> jammed;
  for (auto [dimension, count, thread] : zip(whole, each, threads)) {
    const unsigned adjacent = std::min<std::uint64_t>(count, profile.widest_words > 1 ? 2 : 4);
    Value* own = jammed.emplace_back(nest.add(count)).index;
    tile.sides.push_back({nest.tile(dimension, count * side_threads),
                          offset_in_tile(builder, thread, side_threads, own, adjacent), adjacent});
  }
  stage_operands(nest, tile);
  for (const BlockTile::Side& side : tile.sides) {
    builder.SetInsertPoint(cast<Instruction>(side.offset)->getNextNode());
    enter_tile(nest, side.tiling, builder, side.offset);
  }
  for (const Dimension& dimension : jammed) jam(nest, dimension);
  nest.kernel.remark(Pass::tile, true, nullptr,
                     "a tile of " + Twine(each[1]) + " x " + Twine(each[0]) +
                         " work-items shares its loads");
  commit(nest, tile);
  return true;
}

/// With few rows, each thread must have more bytes in flight, and blocks must be small to spread.
bool tile_rows(LoopNest& nest, Dimension x, std::uint64_t rows, std::uint64_t threads,
               unsigned spare_words) {
  if (x.extent < warp) return false;
  threads = std::min<std::uint64_t>(threads, bit_floor(nest.kernel.target.most_threads));
  while (threads > warp && (rows / threads < 4 * multiprocessors || threads > x.extent ||
                            alignTo(x.extent, threads) * 8 > x.extent * 9))
    threads /= 2;
  BlockTile tile{{}, nest.add(threads), spare_words, unrolled_in_row};
  tile.sides.push_back({nest.tile(x, threads), tile.thread.index});
  if (!stage_operands(nest, tile)) return false;
  IRBuilder<> builder(&*nest.start());
  enter_tile(nest, tile.sides.front().tiling, builder, tile.thread.index);
  commit(nest, tile);
  return true;
}

bool tile_transposition(LoopNest& nest, const NestProfile& profile) {
  const Dimension y = *profile.transposed;
  const std::uint64_t longest = std::clamp<std::uint64_t>(128 / profile.transposed_bytes, 16, 64);
  const std::uint64_t length =
      y.extent >= 8 * longest ? longest : divideCeil(y.extent, divideCeil(y.extent, longest));
  const auto [tiling, inner] = strip_mine(nest, y, length);
  serialize(nest, inner, nest.start());
  normalize_control_flow(nest.body);
  nest.move_to_front(tiling.tiles);
  return tile_rows(nest, profile.lanes, profile.items / length,
                   std::max<std::uint64_t>(128 / profile.transposed_bytes, warp), 64);
}

bool share_table(LoopNest& nest, const NestProfile& profile) {
  constexpr std::uint64_t threads = 128;
  const std::uint64_t each = bit_floor(std::min<std::uint64_t>(
      {4, profile.items / enough_threads, profile.lanes.extent / threads,
       most_carried_words / 2 / std::max(profile.carried_words, 1U),
       most_jammed_instructions / 4 / std::max(profile.own_instructions, 1U)}));
  if (each < 2 || threads > nest.kernel.target.most_threads ||
      alignTo(profile.lanes.extent, each * threads) * 16 > profile.lanes.extent * 17)
    return false;
  BlockTile tile{{}, nest.add(threads), 0, 0};
  const Dimension own = nest.add(each);
  IRBuilder<> builder(&*nest.start());
  tile.sides.push_back({nest.tile(profile.lanes, each * threads),
                        offset_in_tile(builder, tile.thread.index, threads, own.index, 1)});
  enter_tile(nest, tile.sides.front().tiling, builder, tile.sides.front().offset);
  jam(nest, own);
  nest.kernel.remark(Pass::tile, true, nullptr,
                     "a tile of 1 x " + Twine(each) + " work-items shares its loads");
  commit(nest, tile);
  return true;
}

} // namespace

void tile_for_simt(Kernel& kernel) {
  if (!NestProfile::may_gain(kernel)) return;
  LoopNest nest(kernel);
  const std::optional<NestProfile> profile = NestProfile::of(nest);
  if (!profile) return;
  const bool is_product = profile->reuse && profile->reuse->extent >= side_threads;
  const bool has_table = profile->has_table && profile->items >= 2 * enough_threads;
  if ((!is_product && !profile->transposed && !profile->walks_rows && !has_table) ||
      !kernel.may_tile(profile->untuned_cost))
    return;
  if (is_product && tile_product(nest, *profile)) return;
  if (profile->transposed)
    tile_transposition(nest, *profile);
  else if (profile->walks_rows)
    tile_rows(nest, profile->lanes, profile->items, 128,
              std::clamp<std::uint64_t>(bit_floor(words_in_flight / profile->items), 32, 128));
  else if (has_table)
    share_table(nest, *profile);
}

} // namespace cliffless
