// Moves the pointers that a kernel loads from objects into its closure.
//
//   item(field.0) {                         item(field.0, field.8) {
//     bodies = load ptr, field.0 + 16  =>     store field.8[x]
//     store bodies[x]
//
// A value qualifies if it has an exact formula in the closure's fields and in loads at addresses
// that qualify themselves. It is then the same for all work-items, provided that those loads are of
// memory that does not change while the kernel runs. memory/objects/objects.cpp proves that for
// each launch, and evaluates the formulas.
//
// It gives up unless every pointer of unknown origin qualifies. One that is chosen by an id or a
// loop's counter does not, nor does one that has been through private or local memory, or that may
// be loaded after an acquire.
#include "compiler/interface/objects.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/interface/records.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/prepare/formula_translator.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Of pointers, and of integers.
constexpr std::size_t most_values = 256;

/// The instructions that compute each formula.
using Instances = MapVector<unsigned, SmallVector<Instruction*>>;

/// The same item function always gives the same values in the same order.
class ValueFinder {
public:
  explicit ValueFinder(Function& item)
      : loops_(DominatorTree(item)), translator_(formulas_, loops_),
        after_acquires_(instructions_after_acquires(item)) {
    translator_.follows_loaded_pointers = true;
    if (find_pointers(item))
      find_integers(item);
    else
      pointers.clear();
  }

  UniformValues describe(const Instances& instances) const {
    UniformValues uniform;
    append_range(uniform.values, instances.keys());
    uniform.formulas = formulas_.needed_by(to_vector(make_pointer_range(uniform.values)));
    return uniform;
  }

  Instances pointers, integers;

private:
  bool add(Instances& instances, Instruction& value) {
    // The loads in its formula all come before it.
    if (after_acquires_.contains(&value)) return false;
    const Formula::Index formula = translator_.of(&value);
    if (!formulas_.traits(formula).is_exact || instances.size() == most_values) return false;
    if (!is_contained(instances[formula], &value)) instances[formula].push_back(&value);
    return true;
  }

  bool find_pointers(Function& item) {
    for (const PointerOperand& operand : pointer_operands(item))
      for (const Value* object : underlying_objects(operand.address)) {
        if (is_known_object(object)) continue;
        auto* value = dyn_cast<Instruction>(const_cast<Value*>(object));
        if (!value || !value->getType()->isPointerTy() || !add(pointers, *value)) return false;
      }
    return !pointers.empty();
  }

  void find_integers(Function& item) {
    for (Value* value : address_and_control_slice(item, Selects::included))
      if (auto* load = dyn_cast<LoadInst>(value); load && load->getType()->isIntegerTy())
        add(integers, *load);
  }

  FormulaSet formulas_;
  const LoopInfo loops_;
  FormulaTranslator translator_;
  const DenseSet<const Instruction*> after_acquires_;
};

} // namespace

ObjectValues describe_objects(Function& item, const Reach& reach) {
  if (!reach.is_unbounded || reach.may_wait || writes_closure(item)) return {};
  const ValueFinder finder(item);
  return {finder.describe(finder.pointers), finder.describe(finder.integers)};
}

std::string with_object_values(const PreparedKernel& kernel, std::size_t closure_size,
                               Captured captured) {
  Workspace workspace(kernel.bitcode);
  Function& item = *workspace.module().getFunction("cliffless.item");
  const ValueFinder finder(item);

  std::size_t offset = first_added_pointer(closure_size);
  const auto load_from_closure = [&](const Instances& instances) {
    for (const auto& [formula, values] : instances) {
      for (Instruction* value : values) {
        IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Value* field =
            builder.CreatePtrAdd(argument(item, Parameter::closure), builder.getInt64(offset));
        value->replaceAllUsesWith(builder.CreateLoad(value->getType(), field));
      }
      offset += sizeof(std::uint64_t);
    }
  };
  load_from_closure(finder.pointers);
  if (captured == Captured::pointers_and_integers) load_from_closure(finder.integers);
  erase_dead_code(item);
  pass_fields_as_parameters(item);

  workspace.module().setModuleFlag(Module::Override, object_pointers_flag,
                                   std::uint32_t(finder.pointers.size()));
  mark_prepared(workspace.module());
  return workspace.bitcode();
}

} // namespace cliffless
