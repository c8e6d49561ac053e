#include "frontend/plugin/ir/kernel_calls.hpp"

#include "frontend/plugin/ir/markers.hpp"

#include <llvm/IR/Constants.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

constexpr std::array<StringRef, 4> entry_names = {item_entry, "cliffless.begin",
                                                  "cliffless.combine", "cliffless.finish"};

} // namespace

std::optional<KernelCall> read_kernel_call(const CallInst& call) {
  if (call.arg_size() != entry_names.size() + 2) return std::nullopt;
  KernelCall arguments;
  for (const auto [index, name] : enumerate(entry_names)) {
    Value* argument = call.getArgOperand(index)->stripPointerCastsAndAliases();
    if (auto* function = dyn_cast<Function>(argument))
      arguments.entry_points.push_back({name, function});
    else if (index == 0 || !isa<ConstantPointerNull>(argument))
      return std::nullopt;
  }
  const auto* size = dyn_cast<ConstantInt>(call.getArgOperand(entry_names.size()));
  const auto* alignment = dyn_cast<ConstantInt>(call.getArgOperand(entry_names.size() + 1));
  if (!size || !alignment) return std::nullopt;
  arguments.state_size = size->getLimitedValue(UINT32_MAX);
  arguments.state_alignment = alignment->getLimitedValue(UINT32_MAX);
  return arguments;
}

SmallVector<CallInst*> find_kernel_calls(Module& module) {
  SmallVector<CallInst*> calls;
  if (Function* callee = module.getFunction("__cliffless_kernel"))
    for (User* user : callee->users())
      if (auto* call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == callee)
        calls.push_back(call);
  std::ranges::reverse(calls);
  return calls;
}

std::optional<std::size_t> kernel_number(const CallInst& call) {
  const Function& function = *call.getFunction();
  if (!function.hasFnAttribute(kernel_number_marker)) return std::nullopt;
  return function.getFnAttributeAsParsedInteger(kernel_number_marker);
}

std::vector<std::uint32_t> argument_layout(const CallInst& call) {
  SmallVector<StringRef> words;
  call.getFunction()
      ->getFnAttribute(arguments_marker)
      .getValueAsString()
      .split(words, ',', -1, /*KeepEmpty=*/false);
  std::vector<std::uint32_t> numbers;
  for (const StringRef word : words) word.getAsInteger(10, numbers.emplace_back());
  return numbers;
}

std::map<std::size_t, CallInst*> kernel_calls_by_number(Module& module) {
  std::map<std::size_t, CallInst*> calls;
  for (CallInst* call : find_kernel_calls(module))
    if (const std::optional<std::size_t> number = kernel_number(*call)) calls[*number] = call;
  return calls;
}

} // namespace cliffless::plugin
