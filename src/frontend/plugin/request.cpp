#include "frontend/plugin/request.hpp"

#include "frontend/plugin/annotations.hpp"

#include <llvm/IR/Constants.h>

namespace cliffless::extract {
namespace {

using namespace llvm;

constexpr std::array entry_names = {"cliffless.item", "cliffless.begin", "cliffless.combine",
                                    "cliffless.finish"};

} // namespace

std::optional<Request> read_request(const CallInst& call) {
  if (call.arg_size() != entry_names.size() + 2) return std::nullopt;
  Request request;
  for (const auto [index, name] : enumerate(entry_names)) {
    Value* argument = call.getArgOperand(index)->stripPointerCastsAndAliases();
    if (auto* function = dyn_cast<Function>(argument))
      request.entry_points.push_back({name, function});
    else if (index == 0 || !isa<ConstantPointerNull>(argument))
      return std::nullopt;
  }
  const auto* size = dyn_cast<ConstantInt>(call.getArgOperand(entry_names.size()));
  const auto* alignment = dyn_cast<ConstantInt>(call.getArgOperand(entry_names.size() + 1));
  if (!size || !alignment) return std::nullopt;
  request.state_size = size->getLimitedValue(UINT32_MAX);
  request.state_alignment = alignment->getLimitedValue(UINT32_MAX);
  return request;
}

SmallVector<CallInst*> find_requests(Module& module) {
  SmallVector<CallInst*> calls;
  if (Function* marker = module.getFunction("__cliffless_kernel"))
    for (User* user : marker->users())
      if (auto* call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == marker)
        calls.push_back(call);
  std::ranges::reverse(calls);
  return calls;
}

std::optional<std::size_t> kernel_number(const CallInst& request) {
  const Function& function = *request.getFunction();
  if (!function.hasFnAttribute(kernel_number_attribute)) return std::nullopt;
  return function.getFnAttributeAsParsedInteger(kernel_number_attribute);
}

std::map<std::size_t, CallInst*> numbered_requests(Module& module) {
  std::map<std::size_t, CallInst*> requests;
  for (CallInst* call : find_requests(module))
    if (const std::optional<std::size_t> number = kernel_number(*call)) requests[*number] = call;
  return requests;
}

} // namespace cliffless::extract
