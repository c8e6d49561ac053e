// Propagates bounds beside each pointer, from where the kernel first gets it, as SoftBound does.
//
//   p = load closure + 8            p = load closure + 8;  (start, bytes) = find(p)
//   q = p + 4 * i           =>      q = p + 4 * i          the same start and bytes
//
// So an overrun is caught even if it lands in another allocation. A pointer that passes through
// memory or an integer is looked up anew, and gets the bounds of whatever it then points to.
#include "compiler/checks/provenance.hpp"

#include "compiler/checks/markers.hpp"
#include "compiler/interface/source_marks.hpp"
#include "compiler/ir/kernel.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace cliffless::check {
namespace {

constexpr StringRef local_memory = "__cliffless_local_memory",
                    group_variable = "__cliffless_group_variable";

/// Null unless the pointer is into the same object as one of its operands.
Value* derived_from(Value* pointer) {
  const bool is_derived =
      isa<GEPOperator, FreezeInst>(pointer) || as_call_of(pointer, element_marker) ||
      as_call_of(pointer, "__cliffless_scoped") || as_call_of(pointer, "llvm.ptrmask.p0.i64") ||
      as_call_of(pointer, "llvm.launder.invariant.group.p0");
  return is_derived ? cast<User>(pointer)->getOperand(0) : nullptr;
}

} // namespace

Provenance::Provenance(CheckBuilder& builder, ArrayRef<Instruction*> code) : b_(builder) {
  const auto note = [&](Value* object) {
    if (PointerMayBeCaptured(object, /*ReturnCaptures=*/true, UINT_MAX)) escaped_.push_back(object);
  };
  note(b_.closure);
  for (Argument& state : drop_begin(b_.entry.args())) note(&state);
  for (GlobalVariable& constant : b_.entry.getParent()->globals()) escaped_.push_back(&constant);

  bool uses_local_memory = false;
  b_.move_to_start();
  for (Instruction* instruction : code) {
    uses_local_memory |= as_call_of(instruction, local_memory) != nullptr;
    if (as_call_of(instruction, group_variable)) instruction->moveBefore(b_.GetInsertPoint());
    if (as_call_of(instruction, group_variable) || isa<AllocaInst>(instruction)) note(instruction);
  }
  if (uses_local_memory) escaped_.push_back(b_.call(local_memory, b_.getPtrTy()));
}

std::optional<std::uint64_t> Provenance::constant_size(Value* object) const {
  const DataLayout& layout = b_.entry.getDataLayout();
  if (const auto* variable = dyn_cast<AllocaInst>(object))
    return variable->getAllocationSize(layout);
  if (const auto* constant = dyn_cast<GlobalVariable>(object))
    return layout.getTypeAllocSize(constant->getValueType());
  if (const CallInst* call = as_call_of(object, group_variable)) return constant_operand(*call, 0);
  if (const auto* state = dyn_cast<Argument>(object); state && state->getArgNo() > 0)
    return module_flag(*b_.entry.getParent(), "cliffless.state_size", 0);
  return std::nullopt;
}

bool Provenance::is_safe(const Instruction& access, Value* pointer, Value* size) const {
  Value* object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
  const bool is_closure = object == b_.entry.getArg(0);
  const DILocation* line = access.getDebugLoc();
  if (as_call_of(object, "__cliffless_group_scratch") ||
      (line && has_mark(*line->getScope(), sycl_mark) && (is_closure || isa<AllocaInst>(object))))
    return true;

  APInt offset(64, 0);
  const auto* bytes = dyn_cast<ConstantInt>(size);
  if (!bytes ||
      pointer->stripAndAccumulateConstantOffsets(access.getDataLayout(), offset, true) != object)
    return false;
  return is_closure || Bounds{0, constant_size(object).value_or(0)}.hold(offset.getZExtValue(),
                                                                         bytes->getZExtValue());
}

Provenance::BoundedAddress Provenance::locate(Value* pointer, Instruction& access) {
  SmallVector<GEPOperator*> steps;
  Value* object = pointer;
  for (; object != b_.closure && isa<GEPOperator>(object); object = steps.back()->getOperand(0))
    steps.push_back(cast<GEPOperator>(object));
  // Taking an object's address would keep it in memory, and its contents from being constants.
  const std::optional<TaggedBounds> extent = extent_of(object);
  const TaggedBounds bounds = extent ? *extent : of(pointer);
  b_.SetInsertPoint(&access);
  if (!extent) return {address_of(pointer), bounds};
  Value* offset = b_.getInt64(0);
  for (GEPOperator* step : steps)
    offset = b_.CreateAdd(emitGEPOffset(&b_, access.getDataLayout(), step, /*NoAssumptions=*/true),
                          offset);
  return {offset, bounds};
}

Provenance::TaggedBounds Provenance::of(Value* pointer) {
  while (Value* earlier = pointer == b_.closure ? nullptr : derived_from(pointer))
    pointer = earlier;
  if (const auto found = known_.find(pointer); found != known_.end()) return found->second;
  const TaggedBounds bounds = derive(pointer);
  return known_[pointer] = bounds;
}

Provenance::TaggedBounds Provenance::derive(Value* pointer) {
  if (auto* phi = dyn_cast<PHINode>(pointer)) return of_phi(*phi);
  if (auto* choice = dyn_cast<SelectInst>(pointer)) {
    const TaggedBounds first = of(choice->getTrueValue()), second = of(choice->getFalseValue());
    b_.SetInsertPoint(choice);
    const auto choose = [&](Value* TaggedBounds::* part) {
      return b_.CreateSelect(choice->getCondition(), first.*part, second.*part);
    };
    return {choose(&TaggedBounds::start), choose(&TaggedBounds::bytes), choose(&TaggedBounds::tag)};
  }

  auto* instruction = dyn_cast<Instruction>(pointer);
  if (instruction && !instruction->getParent()->isEntryBlock())
    b_.SetInsertPoint(instruction->getNextNode());
  else
    b_.move_to_start();
  if (CallInst* view = as_call_of(pointer, view_marker)) return of_view(*view);
  if (const std::optional<TaggedBounds> own = of_own_object(pointer)) return *own;
  return look_up(pointer);
}

Provenance::TaggedBounds Provenance::of_phi(PHINode& phi) {
  b_.SetInsertPoint(&phi);
  const auto new_phi = [&] { return b_.CreatePHI(b_.getInt64Ty(), phi.getNumIncomingValues()); };
  const TaggedBounds merged = known_[&phi] = {new_phi(), new_phi(), new_phi()};
  for (const auto [pointer, block] : zip(phi.incoming_values(), phi.blocks())) {
    const TaggedBounds incoming = of(pointer);
    for (const auto part : {&TaggedBounds::start, &TaggedBounds::bytes, &TaggedBounds::tag})
      cast<PHINode>(merged.*part)->addIncoming(incoming.*part, block);
  }
  return merged;
}

Provenance::TaggedBounds Provenance::of_view(CallInst& view) {
  TaggedBounds bounds{address_of(view.getArgOperand(0)), view.getArgOperand(1),
                      view.getArgOperand(2)};
  if (origin_of(cast<ConstantInt>(bounds.tag)->getZExtValue()) != Origin::accessor) return bounds;
  Value* buffer_bytes = b_.CreateExtractValue(find(bounds.start, Origin::accessor), 1);
  Value* is_stray = b_.CreateAnd(b_.CreateIsNull(buffer_bytes), b_.CreateIsNotNull(bounds.bytes));
  bounds.bytes = b_.CreateSelect(is_stray, b_.getInt64(0), bounds.bytes);
  bounds.tag = b_.CreateSelect(is_stray, b_.getInt64(tag_of(Origin::stray_accessor)), bounds.tag);
  return bounds;
}

std::optional<Provenance::TaggedBounds> Provenance::of_own_object(Value* pointer) {
  std::optional<TaggedBounds> bounds = extent_of(pointer);
  if (bounds) bounds->start = address_of(pointer);
  return bounds;
}

std::optional<Provenance::TaggedBounds> Provenance::extent_of(Value* pointer) {
  const auto bounds = [&](Value* bytes, Origin origin) {
    return TaggedBounds{b_.getInt64(0), bytes, b_.getInt64(tag_of(origin))};
  };
  if (pointer == b_.closure) return bounds(b_.closure_bytes, Origin::closure);
  if (as_call_of(pointer, local_memory)) return bounds(b_.local_bytes, Origin::local_memory);
  const std::optional<std::uint64_t> size = constant_size(pointer);
  if (!size) return std::nullopt;
  return bounds(b_.getInt64(*size), isa<AllocaInst>(pointer)       ? Origin::private_memory
                                    : isa<GlobalVariable>(pointer) ? Origin::constant
                                    : isa<Argument>(pointer)       ? Origin::reduction
                                                                   : Origin::local_memory);
}

Provenance::TaggedBounds Provenance::look_up(Value* pointer) {
  // A pointer that was copied as eight bytes is still a pointer.
  const auto* conversion = dyn_cast<IntToPtrInst>(pointer);
  const auto* load = dyn_cast<LoadInst>(conversion ? conversion->getOperand(0) : pointer);
  const bool is_captured =
      load && getUnderlyingObject(load->getPointerOperand(), 0) == b_.entry.getArg(0);
  // Without the markers, which the plug-in may have had to inline, it may be an accessor's.
  const Origin origin = is_captured && b_.entry.getParent()->getFunction(view_marker)
                            ? Origin::captured
                            : Origin::loaded;
  Value* address = address_of(pointer);
  Value* found = find(address, origin);
  Value* start = b_.CreateExtractValue(found, 0);
  TaggedBounds bounds{start, b_.CreateExtractValue(found, 1),
                      b_.CreateSelect(b_.CreateICmpEQ(address, start), b_.getInt64(tag_of(origin)),
                                      b_.getInt64(tag_of(origin) | interior_bit))};
  if (is_captured) return bounds;

  for (Value* object : escaped_) {
    TaggedBounds own = *of_own_object(object);
    Value* is_inside = b_.CreateICmpULE(b_.CreateSub(address, own.start), own.bytes);
    // These have no padding, so the end of one cannot be told from the start of the next.
    if (!as_call_of(object, local_memory)) own = {b_.getInt64(0), b_.getInt64(UINT64_MAX), own.tag};
    for (const auto part : {&TaggedBounds::start, &TaggedBounds::bytes, &TaggedBounds::tag})
      bounds.*part = b_.CreateSelect(is_inside, own.*part, bounds.*part);
  }
  return bounds;
}

Value* Provenance::find(Value* address, Origin origin) {
  CallInst* found =
      b_.call("cliffless_check_find", StructType::get(b_.getInt64Ty(), b_.getInt64Ty()),
              {b_.context, address, b_.getInt64(tag_of(origin))});
  // What it reads stays the same for a whole launch.
  found->getCalledFunction()->setDoesNotAccessMemory();
  found->getCalledFunction()->setSpeculatable();
  return found;
}

Value* Provenance::address_of(Value* pointer) {
  return b_.CreatePtrToInt(pointer, b_.getInt64Ty());
}

} // namespace cliffless::check
