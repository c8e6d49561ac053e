// Learns the closure's fields from the kernel's loads.
//
//   item(closure) {                        item(closure, field.0, field.8) {
//     p = load ptr, closure          =>      p = field.0
//     n = load i32, closure + 8              n = field.8
//
// A load at a varying offset, from a captured array say, stays as it is.
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/output.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Calls `visit(object, reads, writes)` for each object that an access may lie in.
void for_each_accessed_object(Function& item, function_ref<void(const Value*, bool, bool)> visit) {
  const auto visit_objects = [&](const Value* address, bool reads, bool writes) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(address, objects, nullptr, 0);
    for (const Value* object : objects) visit(object, reads, writes);
  };
  for (Instruction& instruction : instructions(item)) {
    if (Use* address = address_of(instruction))
      visit_objects(*address, !isa<StoreInst>(instruction), !isa<LoadInst>(instruction));
    if (auto* fill = dyn_cast<MemIntrinsic>(&instruction))
      visit_objects(fill->getRawDest(), false, true);
    if (auto* copy = dyn_cast<MemTransferInst>(&instruction))
      visit_objects(copy->getRawSource(), true, false);
    if (is_output(instruction))
      for (const Value* printed : cast<CallInst>(instruction).args())
        if (printed->getType()->isPointerTy()) visit_objects(printed, true, false);
  }
}

std::optional<std::uint32_t> offset_in_closure(LoadInst& load) {
  APInt offset(64, 0);
  const Value* base = load.getPointerOperand()->stripAndAccumulateConstantOffsets(
      load.getDataLayout(), offset, true);
  if (base != argument(*load.getFunction(), Parameter::closure) || !offset.isIntN(31))
    return std::nullopt;
  return offset.getZExtValue();
}

} // namespace

bool writes_closure(Function& item) {
  bool written = false;
  for_each_accessed_object(item, [&](const Value* object, bool, bool writes) {
    written |= writes && object == argument(item, Parameter::closure);
  });
  return written;
}

Function* pass_fields_as_parameters(Function& item) {
  if (writes_closure(item)) return &item;
  MapVector<std::pair<std::uint32_t, Type*>, SmallVector<Instruction*>> fields;
  for (Instruction& instruction : instructions(item)) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    const std::optional<std::uint32_t> offset = load ? offset_in_closure(*load) : std::nullopt;
    if (!offset) continue;
    fields[{*offset, load->getType()}].push_back(load);
    // A pointer that was copied as eight bytes is still a pointer.
    for (User* user : load->users())
      if (isa<IntToPtrInst>(user) && load->getType()->isIntegerTy(64))
        fields[{*offset, user->getType()}].push_back(cast<Instruction>(user));
  }

  SmallVector<Type*> types;
  for (const auto& [field, readers] : fields) types.push_back(field.second);
  Function* extended = extend_signature(item, types, item.getReturnType());
  for (auto [parameter, entry] : zip_equal(field_arguments(*extended), fields)) {
    set_field_offset(parameter, entry.first.first);
    for (Instruction* reader : entry.second) reader->replaceAllUsesWith(&parameter);
  }
  erase_dead_code(*extended);
  return extended;
}

Signature describe_fields(Function& item) {
  Signature signature;
  SmallPtrSet<const Value*, 16> read, written;
  for_each_accessed_object(item, [&](const Value* object, bool reads, bool writes) {
    if (reads) read.insert(object);
    if (writes) written.insert(object);
    signature.has_hidden_pointers |=
        !isa<Argument, AllocaInst, GlobalVariable, ConstantPointerNull, UndefValue>(object);
  });

  const SmallPtrSet<const Value*, 32> steering = values_that_steer(item, Steering::anything);
  for (Argument& parameter : field_arguments(item)) {
    if (parameter.use_empty()) continue;
    ClosureField field;
    field.offset = *field_offset(parameter);
    Type* type = parameter.getType();
    const std::uint64_t size = item.getDataLayout().getTypeStoreSize(type);
    if (type->isPointerTy()) {
      field.kind = ClosureField::Kind::pointer;
      field.read = signature.has_hidden_pointers || read.contains(&parameter);
      field.written = signature.has_hidden_pointers || written.contains(&parameter);
    } else if (!type->isIntegerTy(8 * size) || size > 8 || !isPowerOf2_64(size) ||
               !steering.contains(&parameter)) {
      continue;
    }
    field.size = size;
    signature.fields.push_back(field);
  }

  signature.uses_groups = has_barriers(item) || uses_sub_groups(item);
  for (unsigned index = index_of(Parameter::local_memory); index < index_of(Parameter::first_field);
       ++index)
    if (index < index_of(Parameter::position) || index >= index_of(Parameter::local_id))
      signature.uses_groups |= !item.getArg(index)->use_empty();
  return signature;
}

} // namespace cliffless
