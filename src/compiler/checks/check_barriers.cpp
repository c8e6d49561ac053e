// Counts the work-items that reach each barrier, and each function of a sub-group.
//
//   barrier     =>     ++arrivals[k];  barrier
//                      if (arrivals[k] has not grown by the size of the group) report
//                      barrier
//
// The second barrier keeps anyone from arriving again before all have looked.
#include "compiler/checks/check_builder.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/ir/item_function.hpp"

using namespace llvm;

namespace cliffless::check {
namespace {

void emit_barrier(CheckBuilder& b) { b.call("__cliffless_group_barrier", b.getVoidTy()); }

void expect_arrivals(CheckBuilder& b, Site::Action action, Instruction& call, Value* arrived,
                     Value* expected) {
  b.move_into_rare_branch(b.CreateICmpNE(arrived, expected), call);
  b.report("cliffless_check_meeting", b.getVoidTy(), {action, false, {}}, call,
           {arrived, expected});
}

void check_group_barriers(CheckBuilder& b, ArrayRef<Instruction*> barriers, Value* group_size) {
  Type* word = b.getInt32Ty();
  Value* bytes = b.getInt64(4 * barriers.size());
  b.move_to_start();
  Value* counters = b.call("__cliffless_group_variable", b.getPtrTy(), {bytes, b.getInt64(4)});
  b.CreateMemSet(counters, b.getInt8(0), bytes, Align(4));
  emit_barrier(b);

  for (const auto [index, barrier] : enumerate(barriers)) {
    b.move_to_start();
    Value* arrivals = b.CreateConstGEP1_32(word, counters, index);
    Value* earlier_arrivals = emit_variable(b, word, "earlier");
    b.CreateStore(b.getInt32(0), earlier_arrivals);

    b.SetInsertPoint(barrier);
    b.CreateAtomicRMW(AtomicRMWInst::Add, arrivals, b.getInt32(1), Align(4),
                      AtomicOrdering::Monotonic);
    emit_barrier(b);
    Value* total = b.CreateLoad(word, arrivals);
    Value* arrived = b.CreateSub(total, b.CreateLoad(word, earlier_arrivals));
    b.CreateStore(total, earlier_arrivals);
    expect_arrivals(b, Site::Action::barrier, *barrier, arrived, group_size);
  }
}

void check_sub_group_functions(CheckBuilder& b, ArrayRef<Instruction*> calls, Value* group_size) {
  Type* word = b.getInt32Ty();
  b.move_to_start();
  Value* id = b.CreateTrunc(b.linear_id("__cliffless_local_id", "__cliffless_local_range"), word);
  Value* first = b.CreateSub(id, b.call("__cliffless_sub_group_lane", word));
  Value* full_size = b.call("__cliffless_sub_group_size", word);
  Value* size = b.CreateBinaryIntrinsic(Intrinsic::umin, full_size, b.CreateSub(group_size, first));
  for (Instruction* call : calls) {
    b.SetInsertPoint(call);
    Value* present = b.call("__cliffless_sub_group_ballot", b.getInt64Ty(), b.getTrue());
    expect_arrivals(b, Site::Action::sub_group_function, *call,
                    b.CreateTrunc(b.CreateUnaryIntrinsic(Intrinsic::ctpop, present), word), size);
  }
}

} // namespace

void check_barriers(CheckBuilder& b, ArrayRef<Instruction*> code) {
  SmallVector<Instruction*> barriers, sub_group_calls;
  for (Instruction* instruction : code)
    if (const std::optional<GroupOperation> operation = group_operation(*instruction))
      (operation == GroupOperation::barrier ? barriers : sub_group_calls).push_back(instruction);
  if (barriers.empty() && sub_group_calls.empty()) return;

  b.move_to_start();
  Value* size = b.getInt64(1);
  for (const unsigned axis : {0, 1, 2})
    size = b.CreateMul(size, b.call("__cliffless_local_range", b.getInt64Ty(), b.getInt32(axis)));
  size = b.CreateTrunc(size, b.getInt32Ty());
  if (!barriers.empty()) check_group_barriers(b, barriers, size);
  if (!sub_group_calls.empty()) check_sub_group_functions(b, sub_group_calls, size);
}

} // namespace cliffless::check
