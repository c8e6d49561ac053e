// No device has long double, but libraries derive constants with it. Each distribution of real
// numbers in <random> has this loop:
//
//   n = bits / (logl(range) / logl(2));              sum = draw() + draw() * 4294967296.0;
//   for (k = 0; k < n; ++k)                    =>    scale = 18446744073709551616.0;
//     sum += draw() * scale, scale *= range;
//
// The operations round as the host's do, and the functions are the host's own. A loop is unrolled
// if it has a constant number of rounds, and carries a value from a constant into a long double.
#include "frontend/plugin/ir/long_double.hpp"

#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <cmath>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Enough to make a double from an engine that gives one bit at a time.
constexpr unsigned most_rounds = 64;

bool is_long_double(const Value* value) {
  const Type* type = value->getType()->getScalarType();
  return type->isX86_FP80Ty() || type->isFP128Ty();
}

using HostFunction = long double (*)(long double);

HostFunction host_function(StringRef name) {
  // The C library's `logl` is the intrinsic `llvm.log.f80`.
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (!name.consume_back("l"))
    return nullptr;
  return StringSwitch<HostFunction>(name)
      .Case("ceil", ceill)
      .Case("exp", expl)
      .Case("exp2", exp2l)
      .Case("fabs", fabsl)
      .Case("floor", floorl)
      .Case("log", logl)
      .Case("log10", log10l)
      .Case("log2", log2l)
      .Case("sqrt", sqrtl)
      .Default(nullptr);
}

Constant* result_of(const CallInst& call) {
  const Function* callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration() || call.arg_size() != 1) return nullptr;
  const HostFunction function = host_function(callee->getName());
  const auto* operand = dyn_cast<ConstantFP>(call.getArgOperand(0));
  if (!function || !operand || operand->getType() != call.getType()) return nullptr;
  const fltSemantics& format = operand->getValue().getSemantics();
  if (APFloat::semanticsPrecision(format) != std::numeric_limits<long double>::digits)
    return nullptr;

  APInt bits = operand->getValue().bitcastToAPInt();
  const unsigned bytes = bits.getBitWidth() / 8;
  long double number = 0;
  StoreIntToMemory(bits, reinterpret_cast<std::uint8_t*>(&number), bytes);
  number = function(number);
  LoadIntFromMemory(bits, reinterpret_cast<const std::uint8_t*>(&number), bytes);
  return ConstantFP::get(call.getContext(), APFloat(format, bits));
}

bool fold_operations(Function& function) {
  bool changed = false;
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!has_long_double(instruction)) continue;
    Constant* result = ConstantFoldInstruction(&instruction, function.getDataLayout());
    if (const auto* call = dyn_cast<CallInst>(&instruction); call && !result)
      result = result_of(*call);
    if (!result) continue;
    instruction.replaceAllUsesWith(result);
    instruction.eraseFromParent();
    changed = true;
  }
  return changed;
}

bool carries_long_double(const Loop& loop) {
  return any_of(loop.getHeader()->phis(), [](const PHINode& carried) {
    return any_of(carried.incoming_values(), IsaPred<ConstantFP>) &&
           any_of(carried.users(),
                  [](const User* user) { return has_long_double(*cast<Instruction>(user)); });
  });
}

bool unroll_one_loop(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(function);
  TargetLibraryInfoImpl no_functions(function.getParent()->getTargetTriple());
  no_functions.disableAllFunctions();
  TargetLibraryInfo library(no_functions);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  const TargetTransformInfo costs(function.getDataLayout());
  OptimizationRemarkEmitter remarks(&function);

  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (!carries_long_double(*loop)) continue;
    simplifyLoop(loop, &dominators, &loops, &evolution, &assumptions, nullptr, false);
    formLCSSARecursively(*loop, dominators, &loops, &evolution);
    UnrollLoopOptions options{};
    options.Count = evolution.getSmallConstantTripCount(loop);
    // Its header runs once more than its body.
    if (options.Count == 0 || options.Count > most_rounds + 1) continue;
    if (UnrollLoop(loop, options, &loops, &evolution, &dominators, &assumptions, &costs, &remarks,
                   /*PreserveLCSSA=*/false) == LoopUnrollResult::FullyUnrolled)
      return true;
  }
  return false;
}

} // namespace

bool has_long_double(const Instruction& instruction) {
  return is_long_double(&instruction) || any_of(instruction.operand_values(), is_long_double);
}

void fold_long_double(Module& kernel) {
  for (Function& function : kernel)
    while (any_of(instructions(function), has_long_double) &&
           (fold_operations(function) || unroll_one_loop(function)))
      simplify(function);
}

} // namespace cliffless::plugin
