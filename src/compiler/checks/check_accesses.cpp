// Guards each load, store, atomic operation, copy and fill.
//
//   store p, v     =>     if (p is within its bounds || !cliffless_check_access(p, ...)) store p, v
//
// A work-item that cannot read ends there, since all that it went on to do would be nonsense. In a
// kernel whose work-items wait for each other it must go on, and reads zeros.
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/checks/markers.hpp"
#include "compiler/checks/provenance.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless::check {
namespace {

using Action = Site::Action;

/// The bytes that an instruction reads or writes. A copy has two of these.
struct AccessedRange {
  TrackingVH<Value> pointer, size; ///< Either may come from a load that is then guarded.
  Action action;
  Provenance::BoundedAddress located{};
};

SmallVector<AccessedRange, 2> ranges_of(IRBuilderBase& b, Instruction& access) {
  if (auto* copy = dyn_cast<MemTransferInst>(&access))
    return {{copy->getRawSource(), copy->getLength(), Action::read},
            {copy->getRawDest(), copy->getLength(), Action::write}};
  if (auto* fill = dyn_cast<MemSetInst>(&access))
    return {{fill->getRawDest(), fill->getLength(), Action::write}};
  const Use* address = address_of(access);
  if (!address) return {};
  const bool is_plain = isa<LoadInst, StoreInst>(access);
  return {{address->get(),
           b.getInt64(access.getDataLayout().getTypeStoreSize(accessed_type(access))),
           !is_plain               ? Action::update
           : isa<LoadInst>(access) ? Action::read
                                   : Action::write}};
}

/// Null unless the pointer is that of an accessor's element, or of one of its members. Other
/// pointers may be derived from one past the end of a row.
CallInst* subscript_of(Value* pointer, const DataLayout& layout) {
  if (CallInst* scoped = as_call_of(pointer, "__cliffless_scoped"))
    pointer = scoped->getArgOperand(0);
  APInt offset(64, 0);
  Value* element = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
  return offset.isNegative() ? nullptr : as_call_of(element, element_marker);
}

/// Runs `slow_check` only if the inline test `may_fail` is true. Returns its result, or else false.
Value* check_if(CheckBuilder& b, Value* may_fail, Instruction& access,
                function_ref<Value*()> slow_check) {
  BasicBlock* before = access.getParent();
  b.move_into_rare_branch(may_fail, access);
  Value* is_fault = slow_check();
  BasicBlock* rare = b.GetInsertBlock();
  b.SetInsertPoint(&access);
  PHINode* result = b.CreatePHI(b.getInt1Ty(), 2);
  result->addIncoming(b.getFalse(), before);
  result->addIncoming(is_fault, rare);
  return result;
}

/// Returns whether accessing the range is a fault.
Value* check_range(CheckBuilder& b, Instruction& access, const AccessedRange& range) {
  b.SetInsertPoint(&access);
  Value* size = b.CreateZExt(range.size, b.getInt64Ty());
  Value* has_bad_subscript = b.getFalse();
  if (CallInst* element = subscript_of(range.pointer, access.getDataLayout())) {
    const SmallVector<Value*> details(drop_begin(element->args()));
    Value* is_outside = b.getFalse();
    for (unsigned dimension = 0; dimension < 3; ++dimension)
      is_outside =
          b.CreateOr(b.CreateICmpUGE(details[dimension], details[3 + dimension]), is_outside);
    has_bad_subscript = check_if(b, b.CreateAnd(is_outside, b.CreateIsNotNull(size)), access, [&] {
      b.report("cliffless_check_subscript", b.getVoidTy(), {range.action, true, {}}, access,
               details);
      return b.getTrue();
    });
  }

  const Provenance::TaggedBounds& bounds = range.located.bounds;
  Value* address = range.located.address;
  Value* offset = b.CreateSub(address, bounds.start);
  Value* starts_outside = b.CreateICmpUGT(offset, bounds.bytes);
  Value* is_outside =
      b.CreateOr(starts_outside, b.CreateICmpUGT(size, b.CreateSub(bounds.bytes, offset)));
  Value* is_refused =
      check_if(b, b.CreateAnd(is_outside, b.CreateNot(has_bad_subscript)), access, [&] {
        return b.report("cliffless_check_access", b.getInt1Ty(), {range.action, false, {}}, access,
                        {address, size, bounds.start, bounds.bytes, bounds.tag});
      });
  return b.CreateOr(is_refused, has_bad_subscript);
}

void end_item_if(CheckBuilder& b, Value* is_fault, Instruction& access) {
  b.move_into_rare_branch(is_fault, access);
  ReplaceInstWithInst(&*b.GetInsertPoint(), ReturnInst::Create(b.getContext()));
}

void skip_if(CheckBuilder& b, Value* is_fault, Instruction& access) {
  BasicBlock* before = access.getParent();
  Instruction* end = SplitBlockAndInsertIfThen(b.CreateNot(is_fault), access.getIterator(), false);
  b.SetInsertPoint(access.getNextNode());
  access.moveBefore(end->getIterator());
  if (access.use_empty()) return;

  Value* zero = Constant::getNullValue(access.getType());
  // Or a loop around it would never end.
  if (isa<AtomicCmpXchgInst>(access)) zero = b.CreateInsertValue(zero, b.getTrue(), 1);
  PHINode* result = b.CreatePHI(access.getType(), 2);
  access.replaceAllUsesWith(result);
  result->addIncoming(zero, before);
  result->addIncoming(&access, access.getParent());
}

/// Keeps a zero that stands for a faulty read from ending the process before that is reported.
void tolerate_zero(IRBuilderBase& b, Instruction& division) {
  Value* divisor = division.getOperand(1);
  b.SetInsertPoint(&division);
  division.setOperand(
      1, b.CreateSelect(b.CreateIsNull(divisor), ConstantInt::get(divisor->getType(), 1), divisor));
}

} // namespace

void check_accesses(CheckBuilder& b, ArrayRef<Instruction*> code) {
  Provenance provenance(b, code);
  SmallVector<std::pair<Instruction*, SmallVector<AccessedRange, 2>>, 0> accesses;
  for (Instruction* instruction : code) {
    // An address that is out of bounds must not be poison.
    if (isa<GetElementPtrInst>(instruction)) instruction->dropPoisonGeneratingFlags();
    SmallVector<AccessedRange, 2> ranges = ranges_of(b, *instruction);
    erase_if(ranges, [&](const AccessedRange& range) {
      return provenance.is_safe(*instruction, range.pointer, range.size);
    });
    for (AccessedRange& range : ranges)
      range.located = provenance.locate(range.pointer, *instruction);
    if (!ranges.empty()) accesses.emplace_back(instruction, std::move(ranges));
  }

  const bool cooperates = has_barriers(b.entry) || uses_sub_groups(b.entry);
  for (auto& [access, ranges] : accesses) {
    Value* is_fault = b.getFalse();
    for (const AccessedRange& range : ranges)
      is_fault = b.CreateOr(check_range(b, *access, range), is_fault);
    if (cooperates || (access->use_empty() && ranges.front().action != Action::read))
      skip_if(b, is_fault, *access);
    else
      end_item_if(b, is_fault, *access);
  }
  if (!cooperates) return;
  for (Instruction* instruction : code)
    if (instruction->isIntDivRem()) tolerate_zero(b, *instruction);
}

} // namespace cliffless::check
