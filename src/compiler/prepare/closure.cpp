// Learns the closure's fields from the kernel's loads.
//
//   item(closure) {                        item(closure, field.0, field.8) {
//     p = load ptr, closure          =>      p = field.0
//     n = load i32, closure + 8              n = field.8
//
// A load at a varying offset stays as it is. If a loop walks a captured array of sizes or strides,
// the array's elements are fields too, for the case that a launch's facts unroll the loop. A float
// that decides the exponent of a power is read as an integer, so that it is a fact too.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/math/math.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>

#include <map>

using namespace llvm;

namespace cliffless {
namespace {

/// What a value is computed from, if all work-items compute it alike from the closure.
std::optional<Slice> slice_in_closure(Value* value) {
  const Slice slice =
      backward_slice(value, [](const Use& use) { return !isa<LoadInst>(use.getUser()); });
  const bool holds = all_of(slice, [](const Value* part) {
    if (const auto* load = dyn_cast<LoadInst>(part)) return offset_in_closure(*load).has_value();
    if (const auto* parameter = dyn_cast<Argument>(part))
      return field_offset(*parameter).has_value();
    return !isa<PHINode>(part);
  });
  return holds ? std::optional(slice) : std::nullopt;
}

/// What the exponents are computed from, where only the bases differ between work-items.
Slice exponent_slice(Function& item) {
  Slice inputs;
  for (CallInst* power : power_calls(item))
    if (const std::optional<Slice> exponent = slice_in_closure(power->getArgOperand(1));
        exponent && !slice_in_closure(power->getArgOperand(0)))
      inputs.insert_range(*exponent);
  return inputs;
}

void read_exponents_as_integers(Function& item) {
  for (Value* input : exponent_slice(item)) {
    auto* load = dyn_cast<LoadInst>(input);
    if (!load || !load->getType()->isFloatingPointTy()) continue;
    IRBuilder<> builder(load);
    Value* bits =
        builder.CreateLoad(builder.getIntNTy(8 * access_size(*load)), load->getPointerOperand());
    load->replaceAllUsesWith(builder.CreateBitCast(bits, load->getType()));
    load->eraseFromParent();
  }
}

bool is_updated_array(Argument& pointer) {
  return any_of(instructions(*pointer.getParent()), [&](Instruction& instruction) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (!update || !is_unordered(*update)) return false;
    const LinearForm address = LinearForm::of(update->getPointerOperand(), update->getDataLayout());
    return address.root == &pointer && !address.terms.empty();
  });
}

constexpr unsigned longest_array = 16, most_fields = 192;

/// Where the captured arrays start that loop counters index, and the sizes of their elements.
std::map<std::uint32_t, std::uint8_t> walked_arrays(Function& item, const Slice& control) {
  const auto is_own_to_item = [&](const Value& source) {
    const auto* parameter = dyn_cast<Argument>(&source);
    return isa<LoadInst>(source) || (parameter && !field_offset(*parameter));
  };
  std::map<std::uint32_t, std::uint8_t> arrays;
  for (Instruction* load : loads_and_stores(item)) {
    if (!control.contains(load) || !load->getType()->isIntegerTy()) continue;
    const LinearForm address = LinearForm::of(*address_of(*load), item.getDataLayout());
    const std::uint64_t size = access_size(*load);
    if (address.root != argument(item, Parameter::closure) || size > 8 || !isPowerOf2_64(size) ||
        any_of(address.terms,
               [&](const Term& term) { return depends_on(*term.value, is_own_to_item); }))
      continue;
    // An index such as `d - 1` moves the start.
    if (const std::int64_t start = std::max<std::int64_t>(address.constant, 0); isUInt<16>(start))
      arrays[start] = size;
  }
  return arrays;
}

/// An array is taken to end at the next pointer or array. The first element may lie before it.
void add_array_elements(Function& item, const Slice& control, std::vector<ClosureField>& fields) {
  if (writes_closure(item)) return;
  const std::map<std::uint32_t, std::uint8_t> arrays = walked_arrays(item, control);
  for (const auto [start, size] : arrays)
    for (unsigned index = 0; index <= longest_array && fields.size() < most_fields; ++index) {
      const std::uint32_t offset = start + index * size;
      const bool is_taken = any_of(fields, [&](const ClosureField& field) {
        return field.offset < offset + size && offset < field.offset + field.size;
      });
      const bool is_pointer = any_of(field_arguments(item), [&](const Argument& parameter) {
        return parameter.getType()->isPointerTy() && field_offset(parameter) == offset;
      });
      if (index > 0 && (is_pointer || arrays.contains(offset))) break;
      if (!is_taken) fields.push_back({offset, size, ClosureField::Kind::integer, true});
    }
}

} // namespace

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
  read_exponents_as_integers(item);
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
  Slice control = address_and_control_slice(item, Selects::included);
  control.insert_range(exponent_slice(item));
  for (Argument& parameter : field_arguments(item)) {
    if (parameter.use_empty()) continue;
    ClosureField field;
    field.offset = *field_offset(parameter);
    Type* type = parameter.getType();
    const std::uint64_t size = item.getDataLayout().getTypeStoreSize(type);
    if (type->isPointerTy()) {
      field.kind = ClosureField::Kind::pointer;
      field.is_updated = is_updated_array(parameter);
    } else if (!type->isIntegerTy(8 * size) || size > 8 || !isPowerOf2_64(size) ||
               !control.contains(&parameter)) {
      continue;
    }
    field.size = size;
    signature.fields.push_back(field);
  }

  add_array_elements(item, control, signature.fields);

  signature.uses_groups = has_barriers(item) || uses_sub_groups(item);
  for (unsigned index = index_of(Parameter::local_memory); index < index_of(Parameter::first_field);
       ++index)
    if (index < index_of(Parameter::position) || index >= index_of(Parameter::local_id))
      signature.uses_groups |= !item.getArg(index)->use_empty();
  return signature;
}

} // namespace cliffless
