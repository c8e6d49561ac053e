#include "frontend/plugin/ir/annotations.hpp"

#include "frontend/plugin/ir/markers.hpp"

#include <llvm/IR/Constants.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

constexpr StringRef annotated_markers[] = {arguments_marker, external_marker,
                                           limited_contract_marker, kernel_number_marker,
                                           other_target_marker};

/// The constant that a field of an annotation points to, or null.
const Constant* field(const Constant& annotation, unsigned index) {
  const auto* variable = dyn_cast<GlobalVariable>(annotation.getAggregateElement(index));
  return variable ? variable->getInitializer() : nullptr;
}

StringRef text_of(const Constant& annotation) {
  const auto* text = dyn_cast_or_null<ConstantDataArray>(field(annotation, 1));
  return text ? text->getAsCString() : "";
}

std::vector<std::int64_t> arguments_of(const Constant& annotation) {
  std::vector<std::int64_t> numbers;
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

} // namespace

std::vector<Annotation> lower_annotations(Module& module) {
  std::vector<Annotation> kernel_attributes;
  GlobalVariable* list = module.getGlobalVariable("llvm.global.annotations");
  if (!list) return kernel_attributes;

  std::vector<Constant*> others;
  for (Value* operand : list->getInitializer()->operand_values()) {
    auto* annotation = cast<Constant>(operand);
    auto* function = dyn_cast<Function>(annotation->getAggregateElement(0U));
    const auto [name, value] = text_of(*annotation).split('=');
    if (!function || !name.starts_with(annotation_prefix)) {
      others.push_back(annotation);
    } else if (is_contained(annotated_markers, name)) {
      function->addFnAttr(name, value);
    } else {
      function->addFnAttr(has_attributes_marker);
      kernel_attributes.push_back(
          {function, name.substr(annotation_prefix.size()).str(), arguments_of(*annotation)});
    }
  }
  if (others.empty())
    list->eraseFromParent();
  else
    list->replaceInitializer(
        ConstantArray::get(ArrayType::get(others.front()->getType(), others.size()), others));
  return kernel_attributes;
}

} // namespace cliffless::plugin
