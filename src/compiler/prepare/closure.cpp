// Learns the closure's fields from the kernel's loads.
//
//   item(closure) {                        item(closure, field.0, field.8) {
//     p = load ptr, closure          =>      p = field.0
//     n = load i32, closure + 8              n = field.8
//
// A load at a varying offset, from a captured array say, stays as it is.
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {

std::optional<std::uint32_t> offset_in_closure(const LoadInst& load) {
  APInt offset(64, 0);
  const Value* base = load.getPointerOperand()->stripAndAccumulateConstantOffsets(
      load.getDataLayout(), offset, true);
  if (base != argument(*load.getFunction(), Parameter::closure) || !offset.isIntN(31))
    return std::nullopt;
  return offset.getZExtValue();
}

bool writes_closure(Function& item) {
  return any_of(pointer_operands(item), [&](const PointerOperand& operand) {
    return operand.writes &&
           is_contained(underlying_objects(operand.address), argument(item, Parameter::closure));
  });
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
  for (auto [parameter, entry] :
       zip_equal(make_range(extended->arg_end() - fields.size(), extended->arg_end()), fields)) {
    set_field_offset(parameter, entry.first.first);
    for (Instruction* reader : entry.second) reader->replaceAllUsesWith(&parameter);
  }
  erase_dead_code(*extended);
  return extended;
}

Signature describe_fields(Function& item, Reach reach) {
  Signature signature{.reach = std::move(reach)};
  const Slice control = address_and_control_slice(item, Selects::included);
  for (Argument& parameter : field_arguments(item)) {
    if (parameter.use_empty()) continue;
    ClosureField field;
    field.offset = *field_offset(parameter);
    Type* type = parameter.getType();
    const std::uint64_t size = item.getDataLayout().getTypeStoreSize(type);
    if (type->isPointerTy()) {
      field.kind = ClosureField::Kind::pointer;
    } else if (!type->isIntegerTy(8 * size) || size > 8 || !isPowerOf2_64(size) ||
               !control.contains(&parameter)) {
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
