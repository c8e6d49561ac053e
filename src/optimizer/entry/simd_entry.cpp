// The loops that take one CPU thread through its share of a launch.
#include "optimizer/entry/entry.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t largest_group = 1024;

/// A work-group runs on one thread, so nothing that only the group sees needs to be atomic.
void relax_group_atomics(Function& body) {
  const SyncScope::ID group = body.getContext().getOrInsertSyncScopeID("block");
  for (Instruction& instruction : make_early_inc_range(instructions(body))) {
    if (!instruction.isAtomic()) continue;
    const Use* address = address_of(instruction);
    const bool is_local =
        address ? getUnderlyingObjectAggressive(*address) == argument(body, Parameter::local_memory)
                : getAtomicSyncScopeID(&instruction) == group;
    setAtomicSyncScopeID(&instruction, is_local ? SyncScope::SingleThread : SyncScope::System);
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction); update && is_local)
      lowerAtomicRMWInst(update);
    else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction); exchange && is_local)
      lowerAtomicCmpXchgInst(exchange);
  }
}

/// A tile is one run of lanes. Rows are walked whole, so that their set-up leaves the inner loop.
void run_rows(EntryBuilder& b, Value* first, Value* end) {
  Value* zero = b.getInt64(0);
  Value* one = b.getInt64(1);
  Value* row_length = b.CreateBinaryIntrinsic(Intrinsic::umax, b.tiles[0], one);
  const auto run_row = [&](Value* row, Value* from, Value* to) {
    const Axes rest = b.split(row, {b.tiles[1], b.tiles[2], one});
    Value* lanes = b.getInt64(b.kernel.lanes);
    emit_for(b, b.CreateNUWMul(from, lanes), b.CreateNUWMul(to, lanes), lanes, [&](Value* x) {
      b.set(Parameter::position, {x, rest[0], rest[1]});
      b.run_lanes();
    });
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
void for_each_run(EntryBuilder& b, function_ref<void(Value*)> emit) {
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

/// Takes a work-group through its regions: all its runs of lanes pass one before any starts the
/// next.
class BarrierWalk {
public:
  explicit BarrierWalk(EntryBuilder& builder)
      : b_(builder), regions_(cut_at_barriers(*builder.kernel.item)) {
    Kernel& kernel = b_.kernel;
    kernel.item = regions_.function;
    std::uint64_t items = 1;
    for (const IntegerFact& extent : kernel.extents) items *= extent.value.value_or(largest_group);
    const std::uint64_t runs = divideCeil(std::min(items, largest_group), kernel.lanes);
    contexts_ =
        emit_bytes(b_, runs * regions_.context_size, regions_.context_alignment, "contexts");
    places_ = emit_bytes(b_, runs * sizeof(std::uint32_t), Align(4), "places");
    next_ = emit_variable(b_, b_.getInt32Ty(), "next");
    kernel.plan.stack_bytes += runs * regions_.context_size;
  }

  void run_group() {
    run_region(0);
    BasicBlock* dispatch = new_block(b_, "dispatch");
    BasicBlock* done = new_block(b_, "done");
    b_.CreateBr(dispatch);
    b_.SetInsertPoint(dispatch);
    SwitchInst* choice = b_.CreateSwitch(b_.CreateLoad(b_.getInt32Ty(), next_), done);
    for (unsigned region = 1; region < regions_.count; ++region) {
      b_.SetInsertPoint(new_block(b_, "region"));
      choice->addCase(b_.getInt32(region), b_.GetInsertBlock());
      run_region(region);
      b_.CreateBr(dispatch);
    }
    b_.SetInsertPoint(done);
  }

private:
  /// Each run remembers its own place, so that one which has returned stays so, as on a GPU.
  void run_region(unsigned region) {
    Type* place_type = b_.getInt32Ty();
    b_.CreateStore(b_.getInt32(0), next_);
    for_each_run(b_, [&](Value* run) {
      Value* place = b_.CreateGEP(place_type, places_, run);
      Value* is_here = region == 0
                           ? b_.getTrue()
                           : b_.CreateICmpEQ(b_.CreateLoad(place_type, place), b_.getInt32(region));
      const auto resume = [&] {
        SmallVector<Value*> operands = b_.parameters;
        if (b_.kernel.lanes > 1) operands.push_back(b_.lane_count());
        operands.push_back(
            b_.CreatePtrAdd(contexts_, b_.CreateMul(run, b_.getInt64(regions_.context_size))));
        operands.push_back(b_.getInt32(region));
        b_.CreateStore(b_.CreateCall(regions_.function, operands), place);
      };
      emit_if(b_, is_here, resume, nullptr, Odds::likely);
      Value* earlier = b_.CreateLoad(place_type, next_);
      b_.CreateStore(
          b_.CreateBinaryIntrinsic(Intrinsic::umax, earlier, b_.CreateLoad(place_type, place)),
          next_);
    });
  }

  EntryBuilder& b_;
  Regions regions_;
  Value* contexts_;
  Value* places_;
  Value* next_;
};

void run_groups(EntryBuilder& b, Value* first, Value* end) {
  std::optional<BarrierWalk> walk;
  if (has_barriers(*b.kernel.item)) walk.emplace(b);
  emit_for(b, first, end, b.getInt64(1), [&](Value* tile) {
    b.set(Parameter::group_id, b.split(tile, b.tiles));
    if (walk)
      walk->run_group();
    else
      for_each_run(b, [&](Value*) { b.run_lanes(); });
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

void build_simd_entry_points(Kernel& kernel) {
  Module& module = kernel.module;
  kernel.plan.tile = {kernel.lanes, 1, 1};
  lower_lone_sub_groups(module);
  for (Function* body : kernel.bodies()) relax_group_atomics(*body);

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

  b.begin_reductions();
  if (kernel.plan.tile_is_group)
    run_groups(b, first, end);
  else
    run_rows(b, first, end);
  if (kernel.plan.state_size > 0) b.fold_reductions(run->getArg(5));
  if (kernel.streams) b.CreateIntrinsic(Intrinsic::x86_sse_sfence, {});
  b.CreateRetVoid();

  for (StringRef name : {"begin", "combine", "finish"})
    if (Function* function = module.getFunction(("cliffless." + name).str()))
      function->setName("cliffless_" + name);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", std::to_string(8 * kernel.target.vector_bytes));
  }
}

} // namespace cliffless
