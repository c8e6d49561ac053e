#include "extract/kernel_attributes.hpp"

#include "extract/externals.hpp"
#include "extract/markers.hpp"
#include "extract/source.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <map>

namespace cliffless::extract {
namespace {

using namespace llvm;

using Numbers = std::vector<std::int64_t>;

/// The constant that a field of an annotation points to, or null.
const Constant* field(const Constant& annotation, unsigned index) {
  const auto* variable = dyn_cast<GlobalVariable>(annotation.getAggregateElement(index));
  return variable ? variable->getInitializer() : nullptr;
}

StringRef text_of(const Constant& annotation) {
  const auto* text = dyn_cast_or_null<ConstantDataArray>(field(annotation, 1));
  return text ? text->getAsCString() : "";
}

/// An argument that is no integer reads as -1, which no attribute accepts. A huge one saturates.
Numbers arguments_of(const Constant& annotation) {
  Numbers numbers;
  const Constant* arguments = field(annotation, 4);
  if (!arguments) return numbers;
  const Constant* first = arguments->getAggregateElement(0U);
  const bool are_sizes = first->getType()->isVectorTy();
  const Constant* list = are_sizes ? first : arguments;
  while (const Constant* element = list->getAggregateElement(numbers.size())) {
    const auto* number = dyn_cast<ConstantInt>(element);
    numbers.push_back(number ? number->getValue().trySExtValue().value_or(INT64_MAX) : -1);
  }
  if (are_sizes)
    if (const auto end = find(reverse(numbers), end_of_sizes); end != numbers.rend())
      numbers.erase(std::prev(end.base()), numbers.end());
  return numbers;
}

bool all_within(const Numbers& numbers, std::int64_t least, std::int64_t most) {
  return all_of(numbers, [&](std::int64_t number) { return least <= number && number <= most; });
}

/// Returns what the attribute should have been given, or null if all is well.
const char* apply(StringRef name, const Numbers& numbers, KernelAttributes& attributes) {
  if (name == "reqd_work_group_size" || name == "work_group_size_hint") {
    if (numbers.empty() || numbers.size() > 3 || !all_within(numbers, 1, INT64_MAX))
      return "one to three positive integers";
    if (name == "work_group_size_hint") return nullptr;
    attributes.work_group_size = {1, 1, 1};
    // A size that does not fit is too large for any device, and the launch will say so.
    for (auto [axis, size] : enumerate(reverse(numbers)))
      attributes.work_group_size[axis] = std::min<std::int64_t>(size, UINT32_MAX);
  } else if (name == "reqd_sub_group_size") {
    if (numbers.size() != 1 || !all_within(numbers, 1, UINT32_MAX)) return "one positive integer";
    attributes.sub_group_size = numbers[0];
  } else if (name == "device_has") {
    if (!all_within(numbers, 0, 63)) return "values of sycl::aspect";
    std::uint64_t& listed = attributes.aspects.emplace(0);
    for (const std::int64_t aspect : numbers) listed |= std::uint64_t{1} << aspect;
  }
  return nullptr;
}

void keep_only(GlobalVariable& list, ArrayRef<Constant*> annotations) {
  if (!annotations.empty()) {
    auto* type = ArrayType::get(annotations.front()->getType(), annotations.size());
    list.replaceInitializer(ConstantArray::get(type, annotations));
  } else {
    list.eraseFromParent();
  }
}

} // namespace

AttributeMap take_kernel_attributes(Module& host) {
  AttributeMap attributes;
  GlobalVariable* list = host.getGlobalVariable("llvm.global.annotations");
  if (!list) return attributes;

  std::vector<Constant*> others;
  std::map<std::pair<const Function*, StringRef>, Numbers> seen;
  for (Value* operand : list->getInitializer()->operand_values()) {
    auto* annotation = cast<Constant>(operand);
    auto* function = dyn_cast<Function>(annotation->getAggregateElement(0U));
    StringRef name = text_of(*annotation);
    if (!function || !name.consume_front(annotation_prefix)) {
      others.push_back(annotation);
      continue;
    }

    if (text_of(*annotation) == StringRef(no_contract_annotation)) {
      function->addFnAttr(no_contract_pragma_attribute);
      continue;
    }
    if (name == "external") {
      mark_external(*function);
      continue;
    }

    const auto complain = [&](const Twine& problem) {
      report_error(*function, function->getSubprogram(), "[[sycl::" + name + "]] " + problem);
    };
    function->addFnAttr(kernel_attributes_attribute);
    const Numbers numbers = arguments_of(*annotation);
    if (seen.try_emplace({function, name}, numbers).first->second != numbers)
      complain("is given twice, with different arguments");
    else if (const char* expected = apply(name, numbers, attributes[function]))
      complain(Twine("takes ") + expected);
  }
  keep_only(*list, others);
  return attributes;
}

} // namespace cliffless::extract
