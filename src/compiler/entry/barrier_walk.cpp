#include "compiler/entry/barrier_walk.hpp"

#include "compiler/ir/llvm_passes.hpp"

using namespace llvm;

namespace cliffless {

namespace {

constexpr std::uint64_t largest_group = 1024;
/// Less may be the compiler's own variables.
constexpr std::uint64_t least_remarked_bytes = 1024;

/// One function that chooses between the kernel's bodies, so that both are cut together.
Function& joined_bodies(Kernel& kernel) {
  if (!kernel.interior) return *kernel.item;
  Function* joined = Function::Create(kernel.item->getFunctionType(), GlobalValue::ExternalLinkage,
                                      "cliffless.bodies", kernel.module);
  IRBuilder<> builder(BasicBlock::Create(joined->getContext(), "entry", joined));
  const SmallVector<Value*> operands(make_pointer_range(joined->args()));
  emit_if(
      builder, may_use_interior(builder, kernel, ArrayRef(operands).drop_back(), operands.back()),
      [&] { builder.CreateCall(kernel.interior, operands); },
      [&] { builder.CreateCall(kernel.item, operands); }, Odds::likely);
  builder.CreateRetVoid();
  inline_everything(kernel.module);
  joined->setLinkage(GlobalValue::InternalLinkage);
  kernel.interior = kernel.is_interior = nullptr;
  return *joined;
}

} // namespace

BarrierWalk::BarrierWalk(EntryBuilder& builder)
    : b_(builder), regions_(cut_at_barriers(joined_bodies(builder.kernel))) {
  Kernel& kernel = b_.kernel;
  kernel.item = regions_.function;
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.extents) items *= extent.value.value_or(largest_group);
  const std::uint64_t runs = kernel.plan.tile_is_group
                                 ? divideCeil(std::min(items, largest_group), kernel.lanes)
                                 : kernel.runs_in_tile;
  contexts_ = emit_bytes(b_, runs * regions_.context_size, regions_.alignment, "contexts");
  shared_arrays_ = emit_bytes(b_, regions_.shared_size, regions_.alignment, "arrays");
  places_ = emit_bytes(b_, runs * sizeof(std::uint32_t), Align(4), "places");
  next_ = emit_variable(b_, b_.getInt32Ty(), "next");
  kernel.plan.stack_bytes += runs * regions_.context_size + regions_.shared_size;
  if (regions_.shared_size >= least_remarked_bytes)
    kernel.remark(Pass::widen, true, nullptr,
                  "work-items take turns with a private array that no barrier needs kept");
}

void BarrierWalk::run_tile(RunWalk for_each_run) {
  run_region(0, for_each_run);
  BasicBlock* dispatch = new_block(b_, "dispatch");
  BasicBlock* done = new_block(b_, "done");
  b_.CreateBr(dispatch);
  b_.SetInsertPoint(dispatch);
  SwitchInst* choice = b_.CreateSwitch(b_.CreateLoad(b_.getInt32Ty(), next_), done);
  for (unsigned region = 1; region < regions_.count; ++region) {
    b_.SetInsertPoint(new_block(b_, "region"));
    choice->addCase(b_.getInt32(region), b_.GetInsertBlock());
    run_region(region, for_each_run);
    b_.CreateBr(dispatch);
  }
  b_.SetInsertPoint(done);
}

void BarrierWalk::run_region(unsigned region, RunWalk for_each_run) {
  Type* place_type = b_.getInt32Ty();
  b_.CreateStore(b_.getInt32(0), next_);
  for_each_run([&](Value* run) {
    Value* place = b_.CreateGEP(place_type, places_, run);
    Value* is_here = region == 0
                         ? b_.getTrue()
                         : b_.CreateICmpEQ(b_.CreateLoad(place_type, place), b_.getInt32(region));
    const auto resume = [&] {
      SmallVector<Value*> operands = b_.parameters;
      if (b_.kernel.lanes > 1) operands.push_back(b_.lane_count());
      operands.push_back(
          b_.CreatePtrAdd(contexts_, b_.CreateMul(run, b_.getInt64(regions_.context_size))));
      operands.push_back(shared_arrays_);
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

} // namespace cliffless
