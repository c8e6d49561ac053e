#include "frontend/plugin/annotations.hpp"

#include "frontend/plugin/externals.hpp"
#include "frontend/plugin/markers.hpp"

#include <llvm/IR/Constants.h>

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

void keep_only(GlobalVariable& list, ArrayRef<Constant*> annotations) {
  if (!annotations.empty()) {
    auto* type = ArrayType::get(annotations.front()->getType(), annotations.size());
    list.replaceInitializer(ConstantArray::get(type, annotations));
  } else {
    list.eraseFromParent();
  }
}

} // namespace

std::vector<Annotation> take_annotations(Module& module) {
  std::vector<Annotation> kernel_attributes;
  GlobalVariable* list = module.getGlobalVariable("llvm.global.annotations");
  if (!list) return kernel_attributes;

  std::vector<Constant*> others;
  for (Value* operand : list->getInitializer()->operand_values()) {
    auto* annotation = cast<Constant>(operand);
    auto* function = dyn_cast<Function>(annotation->getAggregateElement(0U));
    const std::string_view text = text_of(*annotation);
    if (!function || !text.starts_with(annotation_prefix)) {
      others.push_back(annotation);
    } else if (text == external_annotation) {
      mark_external(*function);
    } else if (text == no_contract_annotation) {
      function->addFnAttr(limited_contract_attribute);
    } else if (text == other_target_annotation) {
      function->addFnAttr(other_target_attribute);
    } else if (text.starts_with(kernel_number_annotation)) {
      function->addFnAttr(kernel_number_attribute, text.substr(kernel_number_annotation.size()));
    } else {
      function->addFnAttr(kernel_attributes_attribute);
      kernel_attributes.push_back({function, std::string(text.substr(annotation_prefix.size())),
                                   arguments_of(*annotation)});
    }
  }
  keep_only(*list, others);
  return kernel_attributes;
}

} // namespace cliffless::extract
