// The loops that take one CPU thread through its share of a launch.
#include "compiler/entry/barrier_walk.hpp"
#include "compiler/entry/simd_target.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Lanes run their atomics one by one here, so what only one thread sees need not be atomic.
void lower_private_atomics(Function& body) {
  for (Instruction& instruction : make_early_inc_range(instructions(body))) {
    if (getAtomicSyncScopeID(&instruction) != SyncScope::SingleThread) continue;
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction))
      lowerAtomicRMWInst(update);
    else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      lowerAtomicCmpXchgInst(exchange);
  }
}

/// Runs the lanes from `from` to `to` of the current row, where runs start at aligned addresses of
/// the output. The first of a row is short instead.
void run_aligned(EntryBuilder& b, Value* from, Value* to) {
  const auto [address_of, size] = *b.kernel.output;
  Value*& x = b.parameters[index_of(Parameter::position)];
  x = b.getInt64(0);
  Value* start = b.CreatePtrToInt(b.CreateCall(address_of, b.parameters), b.getInt64Ty());
  Value* shift = b.CreateAnd(b.CreateUDiv(start, b.getInt64(size)), b.kernel.lanes - 1);
  Value* is_last = b.CreateICmpUGE(to, b.extents[0]);
  Value* lanes = b.getInt64(b.kernel.lanes);
  const auto unshifted = [&](Value* place) {
    return b.CreateBinaryIntrinsic(Intrinsic::usub_sat, place, shift);
  };
  Value* begin = unshifted(from);
  Value* end = b.CreateSelect(is_last, b.extents[0], unshifted(to));
  Value* middle =
      b.CreateBinaryIntrinsic(Intrinsic::umin, unshifted(b.CreateAdd(from, lanes)), end);
  // Two rounds of one loop, so that each body is there only once.
  emit_for(b, b.getInt32(0), b.getInt32(2), b.getInt32(1), [&](Value* round) {
    Value* is_first = b.CreateIsNull(round);
    b.run_limit = b.CreateSelect(is_first, middle, end);
    emit_for(b, b.CreateSelect(is_first, begin, middle), b.run_limit, lanes, [&](Value* start) {
      x = start;
      b.run_lanes();
    });
  });
}

/// Runs the work-items from `from` to `to` of the current row.
void run_stretch(EntryBuilder& b, std::optional<BarrierWalk>& walk, Value* from, Value* to) {
  if (b.kernel.output) return run_aligned(b, from, to);
  Value*& x = b.parameters[index_of(Parameter::position)];
  Value* lanes = b.getInt64(b.kernel.lanes);
  Value* tile = b.getInt64(b.kernel.plan.tile[0]);
  emit_for(b, from, to, tile, [&](Value* start) {
    x = start;
    if (!walk) return b.run_lanes();
    Value* items = b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateSub(b.extents[0], start), tile);
    walk->run_tile([&](RunEmitter emit) {
      emit_for(b, b.getInt64(0), items, lanes, [&](Value* offset) {
        x = b.CreateNUWAdd(start, offset);
        emit(b.CreateExactUDiv(offset, lanes));
      });
    });
  });
}

/// Rows are walked whole, so that their set-up leaves the inner loop.
void run_rows(EntryBuilder& b, std::optional<BarrierWalk>& walk, Value* first, Value* end) {
  Value* zero = b.getInt64(0);
  Value* one = b.getInt64(1);
  Value* row_length = b.CreateBinaryIntrinsic(Intrinsic::umax, b.tiles[0], one);
  const auto run_row = [&](Value* row, Value* from, Value* to) {
    const Axes rest = b.split(row, {b.tiles[1], b.tiles[2], one});
    b.set(Parameter::position, {zero, rest[0], rest[1]});
    Value* tile = b.getInt64(b.kernel.plan.tile[0]);
    run_stretch(b, walk, b.CreateNUWMul(from, tile), b.CreateNUWMul(to, tile));
  };
  if (b.tiles[1] == one && b.tiles[2] == one) return run_row(zero, first, end);

  Value* end_row = b.CreateUDiv(b.CreateAdd(end, b.CreateSub(row_length, one)), row_length);
  emit_for(b, b.CreateUDiv(first, row_length), end_row, one, [&](Value* row) {
    Value* start = b.CreateMul(row, row_length);
    run_row(row, b.CreateBinaryIntrinsic(Intrinsic::usub_sat, first, start),
            b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateSub(end, start), row_length));
  });
}

/// Sets the position for each run of lanes in a work-group, and passes the run's number.
void for_each_run_of_group(EntryBuilder& b, RunEmitter emit) {
  Value* zero = b.getInt64(0);
  Value* one = b.getInt64(1);
  Value* lanes = b.getInt64(b.kernel.lanes);
  Value* runs_in_row = b.CreateUDiv(b.CreateAdd(b.extents[0], b.CreateSub(lanes, one)), lanes);
  const auto for_axis = [&](Value* end, function_ref<void(Value*)> body) {
    if (end == one)
      body(zero);
    else
      emit_for(b, zero, end, one, body);
  };
  for_axis(b.extents[2], [&](Value* z) {
    for_axis(b.extents[1], [&](Value* y) {
      for_axis(runs_in_row, [&](Value* run) {
        b.set(Parameter::position, {b.CreateNUWMul(run, lanes), y, z});
        emit(b.CreateAdd(b.CreateMul(b.CreateAdd(b.CreateMul(z, b.extents[1]), y), runs_in_row),
                         run));
      });
    });
  });
}

void run_groups(EntryBuilder& b, std::optional<BarrierWalk>& walk, Value* first, Value* end) {
  emit_for(b, first, end, b.getInt64(1), [&](Value* tile) {
    b.set(Parameter::group_id, b.split(tile, b.tiles));
    if (walk)
      walk->run_tile([&](RunEmitter emit) { for_each_run_of_group(b, emit); });
    else
      for_each_run_of_group(b, [&](Value*) { b.run_lanes(); });
  });
}

/// With one lane, a work-item is its whole sub-group.
void lower_lone_sub_groups(Module& module) {
  lower_calls(module, "__cliffless_sub_group_barrier", [](CallInst&) { return nullptr; });
  lower_calls(module, "__cliffless_sub_group_shuffle",
              [](CallInst& call) { return call.getArgOperand(0); });
  lower_calls(module, "__cliffless_sub_group_ballot", [](CallInst& call) {
    return IRBuilder<>(&call).CreateZExt(call.getArgOperand(0), call.getType());
  });
}

} // namespace

void SimdTarget::build_entry_points(Kernel& kernel) const {
  Module& module = kernel.module;
  kernel.plan.tile = {kernel.lanes * kernel.runs_in_tile, 1, 1};
  kernel.plan.aligns_rows = kernel.output.has_value();
  kernel.plan.has_streaming_stores = kernel.streams;
  lower_lone_sub_groups(module);
  for (Function* body : kernel.bodies()) lower_private_atomics(*body);

  Type* pointer = PointerType::getUnqual(module.getContext());
  Type* index = Type::getInt64Ty(module.getContext());
  Function* run =
      Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()),
                                         {pointer, pointer, index, index, pointer, pointer}, false),
                       GlobalValue::ExternalLinkage, "cliffless_run", module);
  Value *first = run->getArg(2), *end = run->getArg(3);
  EntryBuilder b(kernel, *run, run->getArg(0), run->getArg(1));
  b.parameters[index_of(Parameter::local_memory)] = run->getArg(4);
  if (const std::uint64_t size = module_flag(module, "cliffless.scratch_size", 0)) {
    b.parameters[index_of(Parameter::group_scratch)] = emit_bytes(b, size, Align(128), "scratch");
    kernel.plan.stack_bytes += size;
  }

  std::optional<BarrierWalk> walk;
  if (has_barriers(*kernel.item)) walk.emplace(b);
  const auto call_once = [&, parameters = b.parameters](Function* stage) {
    b.run_stage(stage, parameters, b.getInt64(0), b.getInt64(1));
  };
  call_once(kernel.before_tiles);
  b.begin_reductions();
  if (kernel.plan.tile_is_group)
    run_groups(b, walk, first, end);
  else
    run_rows(b, walk, first, end);
  call_once(kernel.after_tiles);
  if (kernel.plan.state_size > 0) b.fold_reductions(run->getArg(5));
  if (kernel.streams) fence_streaming_stores(b);
  b.CreateRetVoid();
  // Otherwise the caller's stack decides whether spilled vectors straddle cache lines, or pages.
  if (kernel.lanes > 1)
    run->addFnAttr(Attribute::getWithStackAlignment(module.getContext(), Align(vector_bytes)));

  for (StringRef name : {"begin", "combine", "finish"})
    if (Function* function = module.getFunction(("cliffless." + name).str()))
      function->setName("cliffless_" + name);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", std::to_string(8 * vector_bytes));
  }
}

} // namespace cliffless
