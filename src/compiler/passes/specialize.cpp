// Binds what is known of the launch.
//
//   item(x, field.0, field.8) {            item(range(0, 4096) x, align 64 field.0) {
//     load field.0[x * field.8]      =>      load field.0[x * 3], !alias.scope, !invariant.load
//
// The JIT runs a variant only for launches that satisfy its facts. A value that keeps changing
// between launches leaves only its bound and its alignment.
#include "compiler/interface/objects.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include <map>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned cost_of_a_division = 20;

void set_range(Argument& parameter, std::uint64_t end) {
  const unsigned width = parameter.getType()->getIntegerBitWidth();
  parameter.removeAttr(Attribute::Range);
  parameter.addAttr(Attribute::get(parameter.getContext(), Attribute::Range,
                                   ConstantRange(APInt(width, 0), APInt(width, end))));
}

void bind(Argument& parameter, const IntegerFact& fact) {
  auto* type = cast<IntegerType>(parameter.getType());
  if (fact.value)
    return parameter.replaceAllUsesWith(ConstantInt::get(type, *fact.value & type->getBitMask()));
  if (fact.bits < type->getBitWidth()) set_range(parameter, 1ULL << fact.bits);
  if (fact.zero_bits == 0 || parameter.use_empty()) return;
  IRBuilder<> builder(&*parameter.getParent()->getEntryBlock().getFirstInsertionPt());
  Value* multiple =
      builder.CreateAnd(&parameter, type->getBitMask() >> fact.zero_bits << fact.zero_bits);
  parameter.replaceUsesWithIf(multiple, [&](Use& use) { return use.getUser() != multiple; });
}

/// Memory that no other region overlaps: a group of allocations, or one of the launch's own areas.
using Region = int;

std::optional<Region> region_of(const Kernel& kernel, const Value& object) {
  const auto* parameter = dyn_cast<Argument>(&object);
  if (!parameter) return std::nullopt;
  if (!field_offset(*parameter)) return -2 - static_cast<int>(parameter->getArgNo());
  const PointerFact* fact = kernel.pointer_fact(object);
  return fact && fact->group ? Region{*fact->group} : -1;
}

/// Other work-items and the host may publish data while such a kernel runs.
bool synchronizes(Function& item) {
  return any_of(instructions(item), [](Instruction& instruction) {
    return instruction.isAtomic() || instruction.isVolatile();
  });
}

/// Scopes, unlike `noalias` parameters, let no access move across a barrier.
void separate_regions(Kernel& kernel) {
  const auto has_group = [](const PointerFact& fact) { return fact.group.has_value(); };
  const bool grouped =
      !kernel.signature.reach.is_unbounded && all_of(kernel.facts.pointers, has_group);
  const auto region = [&](const Value& object) {
    const std::optional<Region> found = region_of(kernel, object);
    return found && !grouped ? std::min(*found, -1) : found;
  };

  LLVMContext& context = kernel.module.getContext();
  MDBuilder metadata(context);
  MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  std::map<Region, MDNode*> scopes;
  SmallVector<Region> written;
  for (Argument& parameter : kernel.item->args()) {
    if (!parameter.getType()->isPointerTy() || parameter.use_empty()) continue;
    MDNode*& scope = scopes[*region(parameter)];
    if (!scope) scope = metadata.createAnonymousAliasScope(domain);
    const ClosureField* field = kernel.field(parameter);
    if (field ? kernel.signature.reach.may_write(field->offset)
              : parameter.getArgNo() != index_of(Parameter::closure))
      written.push_back(*region(parameter));
  }

  const bool is_stable = grouped && !synchronizes(*kernel.item);
  for (Instruction* access : loads_and_stores(*kernel.item)) {
    const std::optional<Region> own = region(*getUnderlyingObjectAggressive(*address_of(*access)));
    if (!own) continue;
    SmallVector<Metadata*> others;
    for (const auto& [other, scope] : scopes)
      if (other != own) others.push_back(scope);
    access->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(context, scopes[*own]));
    access->setMetadata(LLVMContext::MD_noalias, MDNode::get(context, others));
    if (is_stable && isa<LoadInst>(access) && !is_contained(written, *own))
      access->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
  }
}

/// A functor with a mutable member: each work-item changes a copy of its own.
void copy_closure(Kernel& kernel) {
  IRBuilder<> builder(&*kernel.item->getEntryBlock().begin());
  AllocaInst* copy =
      builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), kernel.facts.closure_size));
  copy->setAlignment(Align(64));
  Argument* closure = argument(*kernel.item, Parameter::closure);
  closure->replaceAllUsesWith(copy);
  builder.CreateMemCpy(copy, Align(64), closure, Align(1), kernel.facts.closure_size);
}

} // namespace

void bound_position(Argument& position, const IntegerFact& extent) {
  position.removeAttr(Attribute::Range);
  if (extent.value == 1) position.replaceAllUsesWith(Constant::getNullValue(position.getType()));
  if (extent.value)
    set_range(position, std::max<std::uint64_t>(*extent.value, 1));
  else if (extent.bits < 64)
    set_range(position, (1ULL << extent.bits) - 1);
}

bool bind_array_elements(Kernel& kernel) {
  const std::vector<ClosureField>& fields = kernel.signature.fields;
  if (none_of(fields, std::mem_fn(&ClosureField::is_in_array))) return false;
  unsigned constants = 0;
  for (Instruction* access : loads_and_stores(*kernel.item)) {
    auto* load = dyn_cast<LoadInst>(access);
    const auto field = find_if(fields, [&](const ClosureField& candidate) {
      return load && candidate.kind == ClosureField::Kind::integer &&
             load->getType()->isIntegerTy(8 * candidate.size) &&
             offset_in_closure(*load) == candidate.offset;
    });
    if (field == fields.end()) continue;
    if (const auto value = kernel.facts.integers[kernel.rank_in_kind(*field)].value) {
      load->replaceAllUsesWith(ConstantInt::get(load->getType(), *value));
      ++constants;
    }
  }
  if (constants == 0) return false;
  kernel.note_untuned_cost(constants * cost_of_a_division);
  kernel.remark(Pass::specialize, true, nullptr,
                Twine(constants) + " elements of captured arrays are constants");
  return true;
}

void bind_facts(Kernel& kernel) {
  Function& item = *kernel.item;
  const Facts& facts = kernel.facts;
  if (writes_closure(item)) copy_closure(kernel);

  for (unsigned axis = 0; axis < 3; ++axis) {
    bind(*argument(item, Parameter::global_range, axis), facts.global[axis]);
    bind(*argument(item, Parameter::local_range, axis), facts.local[axis]);
    bound_position(*argument(item, Parameter::position, axis), kernel.extents[axis]);
    IntegerFact groups = {std::nullopt, facts.global[axis].bits};
    if (facts.global[axis].value && facts.local[axis].value.value_or(0) != 0)
      groups.value = *facts.global[axis].value / *facts.local[axis].value;
    bound_position(*argument(item, Parameter::group_id, axis), groups);
  }

  unsigned constants = 0;
  for (Argument& parameter : field_arguments(item)) {
    const ClosureField* field = kernel.field(parameter);
    if (!field) continue;
    if (const PointerFact* fact = kernel.pointer_fact(parameter)) {
      parameter.addAttr(
          Attribute::getWithAlignment(item.getContext(), Align(1ULL << fact->zero_bits)));
    } else {
      const IntegerFact& integer = facts.integers[kernel.rank_in_kind(*field)];
      bind(parameter, integer);
      constants += integer.value.has_value();
    }
  }
  for (Parameter area : {Parameter::local_memory, Parameter::group_scratch})
    argument(item, area)->addAttr(Attribute::getWithAlignment(item.getContext(), Align(128)));
  separate_regions(kernel);

  if (kernel.disabled.contains(Pass::specialize)) return;
  if (constants > 0)
    kernel.remark(Pass::specialize, true, nullptr,
                  Twine(constants) + " of " + Twine(facts.integers.size()) +
                      " captured integers are constants");
  if (const std::uint64_t count = module_flag(kernel.module, object_pointers_flag, 0))
    kernel.remark(Pass::specialize, true, nullptr,
                  "the launch reads " + Twine(count) + " of its pointers from objects beforehand");
  if (module_flag(kernel.module, forwarded_copies_flag, 0) != 0)
    kernel.remark(Pass::specialize, true, nullptr,
                  "a captured object is read in place, and not copied for each work-item");
  if (kernel.signature.reach.is_unbounded)
    kernel.remark(Pass::specialize, false, nullptr,
                  "the kernel loads pointers from memory, so its arrays may overlap");
}

} // namespace cliffless
