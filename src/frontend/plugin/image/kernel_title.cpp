// A kernel's registration passes its image together with `kernel_name_tag<Name>`, whose symbol
// spells out the name:
//
//   main::$_0::operator()(handler&) const::Voltage           Voltage
//   solver::Stencil<float>                                   Stencil<float>
//   void copy<char>(queue&)::'lambda'(id<1>)                 lambda in copy<char>
#include "frontend/plugin/image/kernel_title.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

constexpr std::size_t longest_name = 60;

const Value* find_name_tag(const Function& image_of) {
  for (const User* user : image_of.users())
    if (const auto* call = dyn_cast<CallBase>(user))
      for (const Instruction& instruction : instructions(*call->getFunction()))
        for (const Value* operand : instruction.operand_values())
          if (operand->getName().starts_with("_ZN9cliffless15kernel_name_tag")) return operand;
  return nullptr;
}

/// Splits at the separators that are inside no brackets.
SmallVector<StringRef> split_outside_brackets(StringRef text, StringRef separator) {
  SmallVector<StringRef> parts;
  std::size_t start = 0;
  unsigned depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text.substr(at).starts_with(separator)) {
      parts.push_back(text.slice(start, at));
      start = at + separator.size();
    }
    if (StringRef("<([").contains(text[at])) ++depth;
    if (StringRef(">)]").contains(text[at]) && depth > 0) --depth;
  }
  parts.push_back(text.substr(start));
  return parts;
}

bool is_lambda(StringRef scope) { return scope.starts_with("'lambda") || scope.starts_with("$_"); }

/// Drops a function's result and parameters, and template arguments that nobody could read.
std::string short_name(StringRef scope) {
  const StringRef declarator = split_outside_brackets(scope, "(").front();
  const StringRef name = split_outside_brackets(declarator, " ").back();
  if (name.size() <= longest_name && !name.contains("'lambda") && !name.contains("$_"))
    return name.str();
  return name.contains('<') ? (name.split('<').first + "<...>").str() : name.str();
}

} // namespace

std::string kernel_title(const Function& image_of) {
  const Value* tag = find_name_tag(image_of);
  if (!tag) return {};
  const std::string spelled = demangle(tag->getName());
  const SmallVector<StringRef> scopes =
      split_outside_brackets(StringRef(spelled).split('<').second.rsplit('>').first, "::");
  if (!is_lambda(scopes.back())) return short_name(scopes.back());
  for (const StringRef scope : reverse(scopes))
    if (const std::string name = short_name(scope);
        !is_lambda(scope) && !name.empty() && name != "operator")
      return "lambda in " + name;
  return "lambda";
}

} // namespace cliffless::plugin
