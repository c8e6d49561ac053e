// Register tiles, packed panels and transpositions on a CPU.
//
//   item(x, y) {                           item(x, block) {
//     for (k) s += a[y][k] * b[k][x]  =>     for (k) panel[k] = b[k][x]
//     c[y][x] = s                            for (y in block, 6 at once) {
//                                              for (k) s[0..6] += a[y..y + 6][k] * panel[k]
//
// With several vectors of lanes along x, the sums fill the registers, and the panel lies compact in
// the cache whatever the layout of b. A panel holds loads that work-items with different y all
// make, and that no store before their loop may alias. So it may be read once, ahead of them.
//
// A transposition becomes a loop along the dimension in which its loads are contiguous, which
// transpose_rows.cpp then takes in blocks.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/nests/chunks.hpp"
#include "compiler/nests/common_rounds.hpp"
#include "compiler/nests/flatten_conditions.hpp"
#include "compiler/nests/nest_profile.hpp"
#include "compiler/nests/nests.hpp"
#include "compiler/nests/schedule.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned most_lanes = 64, most_rows = 8;
constexpr std::uint64_t most_jammed_instructions = 2400;
/// A panel should stay in the second level of cache, and must fit a worker's stack.
constexpr std::uint64_t good_panel_bytes = 512 << 10, most_panel_bytes = 2 << 20;
constexpr std::uint64_t longest_strip = 1024;
constexpr std::uint64_t fewest_tiles = 64, fewest_bands = 4, most_bands = 128;

/// A loop that every work-item runs once, and those of its loads that a panel can hold.
struct Panels {
  BasicBlock* header = nullptr;
  SmallVector<Instruction*> loads;
  std::uint64_t bytes_per_lane = 0;
};

bool is_never_available(const Instruction&) { return false; }

/// As when each work-item first fills in the same table.
bool is_stored_before(const Loop& loop, Instruction& load) {
  return any_of(loads_and_stores(*load.getFunction()), [&](Instruction* store) {
    return isa<StoreInst>(store) && may_alias(load, *store) &&
           isPotentiallyReachable(store->getParent(), loop.getLoopPreheader());
  });
}

Panels find_panels(const LoopNest& nest, Dimension x, Dimension y) {
  LoopAnalyses analyses(nest.body);
  const PostDominatorTree post_dominators(nest.body);
  const Dependence on_x(nest.body, *x.index), on_y(nest.body, *y.index);
  Panels best;
  for (Loop* loop : analyses.loops) {
    const std::optional<CountedLoop> counted = CountedLoop::of(*loop, analyses);
    if (!counted || !counted->rounds || !counted->can_run_in_chunks() ||
        !post_dominators.dominates(loop->getHeader(), &nest.body.getEntryBlock()))
      continue;
    Panels panels{.header = loop->getHeader(), .loads = {}};
    Rematerializer rematerializer(*counted, is_never_available);
    for (Instruction* load : counted->accesses)
      if (isa<LoadInst>(load) && on_x.contains(load) && !on_y.contains(load) &&
          !is_stored_before(*loop, *load) && counted->can_stage(nest.kernel, *load) &&
          rematerializer.can_emit(*address_of(*load))) {
        panels.loads.push_back(load);
        panels.bytes_per_lane =
            SaturatingMultiplyAdd(*counted->rounds, access_size(*load), panels.bytes_per_lane);
      }
    if (panels.bytes_per_lane > best.bytes_per_lane) best = panels;
  }
  return best;
}

/// Fills the panels before all else, and returns where the rest of the body starts.
BasicBlock::iterator pack(LoopNest& nest, const Panels& panels) {
  const BasicBlock::iterator rest = nest.start();
  LoopAnalyses analyses(nest.body);
  Loop& loop = *analyses.loops.getLoopFor(panels.header);
  const CountedLoop counted = *CountedLoop::of(loop, analyses);
  Rematerializer rematerializer(counted, is_never_available);
  for (Instruction* load : panels.loads) rematerializer.can_emit(*address_of(*load));
  Value* round =
      count_rounds(*loop.getLoopPreheader(), *loop.getHeader(),
                   cast<BranchInst>(*loop.getLoopLatch()->getTerminator()), *counted.rounds);

  BasicBlock& entry = nest.body.getEntryBlock();
  BasicBlock* body = entry.splitBasicBlock(rest);
  entry.getTerminator()->eraseFromParent();
  IRBuilder<> builder(&entry);
  const auto fill = [&](Value* packed) {
    for (Instruction* load : panels.loads) {
      Type* element = load->getType();
      Value* panel = emit_variable(builder, ArrayType::get(element, *counted.rounds), "panel");
      Instruction* source = load->clone();
      address_of(*source)->set(rematerializer.emit(builder, *address_of(*load), packed));
      builder.Insert(source);
      builder.CreateStore(source, builder.CreateGEP(element, panel, packed));
      redirect(*load, IRBuilder<>(load).CreateGEP(element, panel, round));
    }
  };
  emit_for(builder, builder.getInt64(0), builder.getInt64(*counted.rounds), builder.getInt64(1),
           fill);
  builder.CreateBr(body);
  return body->begin();
}

bool tile_product(LoopNest& nest, const NestProfile& profile) {
  Kernel& kernel = nest.kernel;
  const Dimension x = profile.lanes, y = *profile.reuse;
  const Panels panels = find_panels(nest, x, y);

  // Each vector of lanes takes a register for its operand, and one for each sum in each row.
  const unsigned native = kernel.target.vector_bytes / 4,
                 registers = kernel.target.vector_registers;
  const unsigned words = std::max(profile.carried_words, 1U);
  unsigned lanes = std::clamp<unsigned>(bit_floor(native * registers / 8 / words),
                                        native / std::min(profile.widest_words, 2U), most_lanes);
  while (lanes > native &&
         (alignTo(x.extent, lanes) * 8 > x.extent * 9 ||
          (lanes > 2 * native && lanes * panels.bytes_per_lane > good_panel_bytes)))
    lanes /= 2;
  const unsigned vectors = divideCeil(lanes * words, native);
  const std::uint64_t rows = std::min<std::uint64_t>(
      {(registers - 2 - std::min(vectors, 4U)) / vectors, most_rows, y.extent,
       most_jammed_instructions / divideCeil(lanes, native) /
           std::max(profile.own_instructions, 1U)});
  if (rows < 2) return false;

  const auto [bands, row] = strip_mine(nest, y, rows);
  const std::uint64_t strips =
      nest.volume() / rows / bands.tiles.extent / x.extent * divideCeil(x.extent, lanes);
  const std::uint64_t wanted =
      std::clamp(bands.tiles.extent * strips / fewest_tiles, fewest_bands, most_bands);
  const std::uint64_t blocks = divideCeil(bands.tiles.extent, wanted);
  const auto [tiling, band] = strip_mine(nest, bands.tiles, divideCeil(bands.tiles.extent, blocks));
  const bool packs =
      !panels.loads.empty() && band.extent > 1 && panels.bytes_per_lane <= most_panel_bytes / lanes;
  serialize(nest, band, packs ? pack(nest, panels) : nest.start());
  const SmallVector<JammedMinimum> minima = split_off_common_rounds(nest, row);
  const SmallVector<JammedMinimum> conditions = flatten_conditions(nest, row);
  jam(nest, row, to_vector(concat<const JammedMinimum>(minima, conditions)));
  nest.move_to_front({x, tiling.tiles});
  kernel.lanes = lanes;
  kernel.remark(Pass::tile, true, nullptr,
                "a tile of " + Twine(rows) + " x " + Twine(lanes) + " work-items shares its loads");
  if (!minima.empty())
    kernel.remark(Pass::tile, true, nullptr,
                  "its rows run the rounds that they have in common together");
  if (!conditions.empty())
    kernel.remark(Pass::tile, true, nullptr, "its rows share a load that each may skip");
  if (packs)
    kernel.remark(Pass::tile, true, panels.loads.front(), "this operand is packed in a panel");
  return true;
}

bool tile_transposition(LoopNest& nest, const NestProfile& profile) {
  Kernel& kernel = nest.kernel;
  const Dimension x = profile.lanes, y = *profile.transposed;
  const std::uint64_t line = 64 / profile.transposed_bytes;
  const std::uint64_t step = std::min(line, bit_floor(y.extent));
  const std::uint64_t strip = std::clamp(nest.volume() / line / fewest_tiles, step, longest_strip);
  // One strip that fell short of the end would be followed by another that repeats most of it.
  const std::uint64_t blocks =
      std::max<std::uint64_t>(divideCeil(y.extent, strip), y.extent % step == 0 ? 1 : 2);
  const auto [tiling, inner] = strip_mine(nest, y, alignTo(divideCeil(y.extent, blocks), step));
  serialize(nest, inner, nest.start());
  nest.move_to_front({x, tiling.tiles});
  kernel.lanes = std::min<std::uint64_t>(std::max<std::uint64_t>(line, 8), bit_floor(x.extent));
  // Stores to the stack would queue behind those that miss the cache, and halve their number.
  kernel.unrolls_blocks =
      step * kernel.lanes * profile.transposed_bytes <=
      std::uint64_t{kernel.target.vector_registers} * kernel.target.vector_bytes;
  return true;
}

} // namespace

void tile_for_simd(Kernel& kernel) {
  if (kernel.disabled.contains(Pass::widen) || !NestProfile::may_gain(kernel)) return;
  LoopNest nest(kernel);
  const std::optional<NestProfile> profile = NestProfile::of(nest);
  if (!profile || (!profile->reuse && !profile->transposed) ||
      !kernel.may_tile(profile->untuned_cost))
    return;
  kernel.is_tiled = (profile->reuse ? tile_product : tile_transposition)(nest, *profile);
  if (kernel.is_tiled) nest.commit();
}

} // namespace cliffless
