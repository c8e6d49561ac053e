// A `throw` ends where its exception would be allocated, so its operand is never evaluated and may
// hold anything.
//
//   p = __cxa_allocate_exception(16)
//   std::range_error(p, "too far")         =>     fail("std::range_error(\"too far\") is not
//   thrown")
//   __cxa_throw(p, typeinfo, destructor)          unreachable
#include "frontend/plugin/ir/failures.hpp"

#include "compiler/analysis/named_calls.hpp"
#include "compiler/ir/output.hpp"
#include "frontend/plugin/ir/diagnostics.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include <optional>

namespace cliffless::plugin {
namespace {

using namespace llvm;

constexpr StringRef failure_name = "__cliffless_fail";

/// As `("text")`, if that operand is the call's last and a string literal.
std::string message_of(const CallInst& call, unsigned operand) {
  StringRef text;
  const bool is_literal =
      call.arg_size() == operand + 1 && getConstantStringInfo(call.getArgOperand(operand), text);
  return is_literal && !text.empty() ? ("(\"" + text + "\")").str() : "";
}

std::string exception_in(CallInst& allocation) {
  std::string type = "an exception", message;
  for (User* user : allocation.users()) {
    if (const CallInst* thrown = as_call_of(user, "__cxa_throw")) {
      const std::string type_info = demangle(thrown->getArgOperand(1)->getName());
      if (StringRef name = type_info; name.consume_front("typeinfo for ")) type = name;
    } else if (const auto* constructor = dyn_cast<CallInst>(user); constructor && message.empty()) {
      message = message_of(*constructor, 1);
    }
  }
  return type + message;
}

/// Nothing unless the call is a failure.
std::optional<std::string> expectation_of(CallInst& call) {
  const Function* callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration()) return std::nullopt;
  const StringRef symbol = callee->getName();
  if (symbol == "__cxa_allocate_exception") return exception_in(call) + " is not thrown";
  if (symbol == "__cxa_rethrow") return "an exception is not thrown";
  if (symbol == "abort") return "std::abort is not called";
  if (symbol == "_ZSt9terminatev") return "std::terminate is not called";
  if (!symbol.starts_with("_ZSt") || !symbol.contains("__throw_")) return std::nullopt;

  // The C++ library throws from functions that it names for the type.
  const std::string function = demangle(symbol);
  StringRef type = StringRef(function).split("__throw_").second.split('(').first;
  type.consume_back("_fmt");
  return ("std::" + type + message_of(call, 0) + " is not thrown").str();
}

} // namespace

void emit_failure(IRBuilderBase& builder, const Twine& expectation) {
  emit_call(builder, failure_name, builder.getVoidTy(),
            builder.CreateGlobalString(expectation.str()));
}

void replace_throws(Function& function) {
  SmallVector<std::pair<WeakVH, std::string>> throws;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction))
      if (std::optional<std::string> expectation = expectation_of(*call))
        throws.emplace_back(call, std::move(*expectation));

  for (const auto& [call, expectation] : throws) {
    // It may have gone with the operand of another.
    if (!call) continue;
    IRBuilder<> builder(cast<CallInst>(call));
    emit_failure(builder, expectation);
    changeToUnreachable(cast<CallInst>(call));
  }
}

bool has_failures(const Module& kernel) { return kernel.getFunction(failure_name) != nullptr; }

void lower_failures(Module& kernel) {
  Function* failure = kernel.getFunction(failure_name);
  if (!failure) return;
  for (User* user : make_early_inc_range(failure->users())) {
    auto* call = cast<CallInst>(user);
    const DILocation* place = place_to_report(inlined_frames(call->getDebugLoc()));
    const DISubprogram* function = place ? place->getScope()->getSubprogram() : nullptr;
    IRBuilder<> builder(call);
    emit_assert_fail(builder, {call->getArgOperand(0),
                               builder.CreateGlobalString(place ? short_path(*function) : ""),
                               builder.getInt32(place ? place->getLine() : 0),
                               builder.CreateGlobalString(place ? function->getName() : "")});
    call->eraseFromParent();
  }
  failure->eraseFromParent();
}

void emit_assert_fail(IRBuilderBase& builder, ArrayRef<Value*> report) {
  emit_call(builder, assert_fail_name, builder.getVoidTy(), report);
}

} // namespace cliffless::plugin
