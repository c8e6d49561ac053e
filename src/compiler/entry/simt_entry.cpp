// The kernel that a GPU thread runs, and the shape of its blocks.
#include "compiler/analysis/named_calls.hpp"
#include "compiler/builtins/bitcode.hpp"
#include "compiler/entry/entry.hpp"
#include "compiler/entry/simt_target.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace cliffless {
namespace {

using Register = SimtTarget::Register;

constexpr std::uint32_t largest_shared_state = 1024;
constexpr std::uint64_t fewest_blocks_in_split_row = 8;

/// Rows are as long as wastes few threads, and further rows fill the block. A kernel with loops
/// gets a squarer block, whose threads find more of each other's data in its cache.
void choose_block(Kernel& kernel) {
  LaunchPlan& plan = kernel.plan;
  if (kernel.block) {
    plan.tile = plan.threads = *kernel.block;
    return;
  }
  const bool is_long = plan.item_cost > 1000;
  const bool wants_small_blocks =
      kernel.rows > 1 || (is_long && kernel.volume == 0 && plan.state_size == 0);
  // A short loop needs few registers and may end at once, so starting its blocks is a cost of note.
  // And each block must deliver its tables.
  const bool wants_large_blocks =
      (is_long && kernel.volume >= 1 << 22 && plan.state_size == 0 && kernel.lanes == 1 &&
       kernel.item->getInstructionCount() < 100) ||
      (plan.has_tables && module_flag(kernel.module, "cliffless.scratch_size", 0) > 4096);
  std::uint64_t left = std::min(wants_small_blocks   ? 128U
                                : wants_large_blocks ? 512U
                                                     : 256U,
                                bit_floor(kernel.target.most_threads));
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t step = axis == 0 ? kernel.lanes : 1;
    const std::uint64_t extent = divideCeil(kernel.extents[axis].value.value_or(1 << 16), step);
    std::uint64_t threads = std::min({left, bit_ceil(extent), axis == 2 ? 64 : left});
    if (axis == 0 && kernel.extents[1].value != 1 && !kernel.disabled.contains(Pass::axes)) {
      if (is_long || !kernel.extents[0].value)
        threads = std::min<std::uint64_t>(threads, is_long ? 32 : 64);
      while (threads > 32 && alignTo(extent, threads) * 16 > extent * 17) threads /= 2;
      // A thread at a border runs its work-items one after the other, and its block waits for it.
      while (kernel.is_interior && threads > 32 && extent < fewest_blocks_in_split_row * threads)
        threads /= 2;
    }
    plan.threads[axis] = threads;
    plan.tile[axis] = threads * (axis == 1 ? kernel.rows : step);
    left /= threads;
  }
}

const SimtTarget& target_of(const EntryBuilder& b) {
  return static_cast<const SimtTarget&>(b.kernel.target);
}

Value* local_memory(EntryBuilder& b, std::uint64_t bytes, const Twine& name) {
  Type* type = ArrayType::get(b.getInt8Ty(), bytes);
  auto* area = new GlobalVariable(b.kernel.module, type, false, GlobalValue::InternalLinkage,
                                  UndefValue::get(type), name, nullptr, GlobalValue::NotThreadLocal,
                                  target_of(b).local_address_space);
  area->setAlignment(Align(128));
  return b.CreateAddrSpaceCast(area, b.getPtrTy());
}

/// A special register, known to be below `limit`.
Value* read_register(EntryBuilder& b, Register id, unsigned axis, Value* limit) {
  if (limit == b.getInt64(1)) return b.getInt64(0);
  CallInst* value = target_of(b).read(b, id, axis);
  // Or a loop that steps by it might never end, and Intel's CPU driver then drops the sub-groups.
  if (id == Register::block_count)
    value->addRangeRetAttr(ConstantRange(APInt(32, 1), APInt::getSignedMinValue(32)));
  if (const auto* known = dyn_cast_or_null<ConstantInt>(limit);
      known && !known->isZero() && known->getValue().isIntN(31))
    value->addRangeRetAttr(ConstantRange(APInt(32, 0), known->getValue().trunc(32)));
  return b.CreateZExt(value, b.getInt64Ty());
}

Value* volume(EntryBuilder& b, const Axes& sizes) {
  return b.CreateMul(b.CreateMul(sizes[0], sizes[1]), sizes[2]);
}

struct Threads {
  Axes id, count;
};

void run_tile(EntryBuilder& b, const Axes& tile, const Threads& threads) {
  const LaunchPlan& plan = b.kernel.plan;
  if (plan.tile_is_group) {
    b.set(Parameter::group_id, tile);
    b.set(Parameter::position, threads.id);
    return b.run_lanes();
  }
  Axes position{};
  Value* is_inside = b.getTrue();
  for (unsigned axis = 0; axis < 3; ++axis) {
    const unsigned step = axis == 0 ? b.kernel.lanes : 1;
    Value* thread = b.CreateAdd(b.CreateMul(tile[axis], threads.count[axis], "", true, true),
                                threads.id[axis], "", true, true);
    position[axis] = b.CreateMul(thread, b.getInt64(step), "", true, true);
    if (!is_multiple_of(b.kernel.extents[axis], std::uint64_t{step} * plan.threads[axis]))
      is_inside = b.CreateAnd(b.CreateICmpULT(position[axis], b.extents[axis]), is_inside);
  }
  b.set(Parameter::position, position);
  emit_if(b, is_inside, [&] { b.run_lanes(); }, nullptr, Odds::likely);
}

void run_own_tile(EntryBuilder& b, const Threads& threads) {
  Axes tile{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    tile[axis] = read_register(b, Register::block_id, axis, b.tiles[axis]);
    const auto* count = dyn_cast<ConstantInt>(b.tiles[axis]);
    const std::uint64_t most = target_of(b).largest_grid[axis];
    const bool fits = count ? count->getZExtValue() <= most
                            : !b.kernel.plan.tile_is_group && axis == 0 &&
                                  b.kernel.extents[0].bits <= Log2_64(most + 1);
    if (!fits)
      tile[axis] =
          b.CreateNUWAdd(tile[axis], b.launch_member(offsetof(LaunchArguments, first_tile), axis));
  }
  run_tile(b, tile, threads);
}

Function* link_grid_reduction(Module& module) {
  std::unique_ptr<Module> library =
      cantFail(parseBitcodeFile({reduction_bitcode(), "reduction"}, module.getContext()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  library->eraseNamedMetadata(library->getModuleFlagsMetadata());
  for (Function& function : *library) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (function.isDeclaration()) continue;
    run_passes(function, "sroa", nullptr);
  }
  resolve_scopes(*library);
  Linker::linkModules(module, std::move(library));
  return module.getFunction("cliffless_reduce_grid");
}

/// A thread's place in a grid that is one row of blocks.
struct Place {
  Value *thread, *threads, *block, *blocks;
};

void reduce_grid(EntryBuilder& b, const Place& place) {
  Kernel& kernel = b.kernel;
  Value* total = b.new_state("total");
  b.fold_reductions(total);
  const std::uint32_t size = kernel.plan.state_size;
  const auto word = [&](Value* value) { return b.CreateTrunc(value, b.getInt32Ty()); };
  Value* memory =
      b.CreateIntToPtr(b.launch_member(offsetof(LaunchArguments, reduction_memory)), b.getPtrTy());
  const bool is_small = size <= largest_shared_state;
  Value* spare = b.new_state("spare");
  b.CreateCall(link_grid_reduction(kernel.module),
               {b.parameters[index_of(Parameter::closure)], total, spare, b.getInt32(size / 4),
                b.getInt32(module_flag(kernel.module, "cliffless.sub_group_size", 1)),
                word(place.thread), word(place.threads), word(place.block), word(place.blocks),
                memory, local_memory(b, is_small ? 8 + size : 4, "block_total"),
                b.getInt1(is_small), b.getInt1(kernel.delivers_by_block)});
}

/// Few blocks share out all the tiles, so that the threads combine their states, and the blocks
/// deliver their tables, only once.
void run_all_tiles(EntryBuilder& b, const Threads& threads) {
  Kernel& kernel = b.kernel;
  const Place place{
      b.CreateAdd(
          b.CreateMul(b.CreateAdd(b.CreateMul(threads.id[2], threads.count[1]), threads.id[1]),
                      threads.count[0]),
          threads.id[0]),
      volume(b, threads.count), read_register(b, Register::block_id, 0, nullptr),
      read_register(b, Register::block_count, 0, nullptr)};
  const SmallVector<Value*> parameters = b.parameters;
  const auto barrier = [&] { emit_call(b, "__cliffless_group_barrier", b.getVoidTy()); };
  const auto run_setup = [&] {
    b.run_stage(kernel.setup, parameters,
                b.CreateAdd(b.CreateMul(place.block, place.threads), place.thread),
                b.CreateMul(place.blocks, place.threads));
  };
  const auto run_tiles = [&] {
    b.run_stage(kernel.before_tiles, parameters, place.thread, place.threads);
    if (kernel.plan.has_tables) barrier();
    b.begin_reductions();
    emit_for(b, place.block, volume(b, b.tiles), place.blocks, [&](Value* tile) {
      run_tile(b, b.split(tile, b.tiles), threads);
      if (has_barriers(*kernel.item)) barrier(); // The next tile reuses local memory.
    });
    if (kernel.plan.has_tables) barrier();
    b.run_stage(kernel.after_tiles, parameters, place.thread, place.threads);
    if (kernel.plan.state_size > 0) reduce_grid(b, place);
  };
  emit_if(b,
          kernel.setup ? b.CreateIsNotNull(b.launch_member(offsetof(LaunchArguments, is_setup)))
                       : b.getFalse(),
          run_setup, run_tiles);
  describe_group_operations(kernel.module);
}

} // namespace

void SimtTarget::build_entry_points(Kernel& kernel) const {
  LaunchPlan& plan = kernel.plan;
  if (plan.stack_bytes > most_private_bytes)
    throw cliffless::Error(cliffless::Error::Kind::out_of_memory,
                           "it needs " + std::to_string(plan.stack_bytes) +
                               " bytes of private memory, but a GPU offers " +
                               std::to_string(most_private_bytes));
  plan.has_tables = kernel.after_tiles != nullptr;
  plan.has_setup = kernel.setup != nullptr;
  if (!plan.tile_is_group) choose_block(kernel);
  // The facts of the parameters end with inlining. Widening has used them already.
  if (kernel.lanes == 1) run_passes(*kernel.item, "infer-alignment", machine);
  Function& run = declare_kernel(kernel);
  EntryBuilder b(kernel, run, run.getArg(0), run.getArg(1));

  if (!argument(*kernel.item, Parameter::local_memory)->use_empty())
    b.parameters[index_of(Parameter::local_memory)] =
        b.CreateAddrSpaceCast(local_memory_of_launch(run), b.getPtrTy());
  if (const std::uint64_t size = module_flag(kernel.module, "cliffless.scratch_size", 0))
    b.parameters[index_of(Parameter::group_scratch)] = local_memory(b, size, "scratch");

  plan.has_flat_blocks =
      !sub_groups_span_rows && (plan.state_size > 0 || uses_sub_groups(*kernel.item));
  Threads threads{};
  for (unsigned axis = 0; axis < 3; ++axis)
    threads.count[axis] = plan.tile_is_group ? b.extents[axis] : b.getInt64(plan.threads[axis]);
  const Axes block = plan.has_flat_blocks
                         ? Axes{volume(b, threads.count), b.getInt64(1), b.getInt64(1)}
                         : threads.count;
  for (unsigned axis = 0; axis < 3; ++axis)
    threads.id[axis] = read_register(b, Register::thread_id, axis, block[axis]);
  if (plan.has_flat_blocks) threads.id = b.split(threads.id[0], threads.count);
  describe_block(run, block);

  if (plan.blocks_share_tiles())
    run_all_tiles(b, threads);
  else
    run_own_tile(b, threads);
  b.CreateRetVoid();
  for (Function& function : kernel.module)
    if (!function.isDeclaration() && &function != &run)
      function.setLinkage(GlobalValue::InternalLinkage);
  inline_everything(kernel.module);
  lower_synchronization(run);
}

} // namespace cliffless
