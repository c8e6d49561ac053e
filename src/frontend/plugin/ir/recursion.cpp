// Finds the cycles of a kernel's call graph, and has each run by a loop: see call_stack.cpp. So the
// compiler and the devices only ever see kernels that can be inlined whole.
#include "frontend/plugin/ir/recursion.hpp"

#include "frontend/plugin/ir/call_stack.hpp"
#include "frontend/plugin/ir/markers.hpp"
#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Inlining a recursion takes time exponential in its functions and calls.
constexpr unsigned most_instructions_to_try = 20'000;

/// Callees come before their callers.
SmallVector<CallCycle> find_cycles(Module& kernel) {
  CallGraph graph(kernel);
  SmallVector<CallCycle> cycles;
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    if (!component.hasCycle()) continue;
    cycles.emplace_back();
    for (const CallGraphNode* node : *component) cycles.back().insert(node->getFunction());
  }
  return cycles;
}

/// It does if constants end the recursion within a few calls.
bool inlining_ends_recursion(const Module& kernel) {
  const std::unique_ptr<Module> trial = CloneModule(kernel);
  for (Function& function : *trial)
    if (is_entry_point(function)) flatten(function, CheckHooks::kept, {}, most_instructions_to_try);
  erase_dead_globals(*trial);
  return find_cycles(*trial).empty();
}

bool is_call_within(const CallCycle& cycle, const Use& use) {
  auto* call = dyn_cast<CallInst>(use.getUser());
  return call && call->isCallee(&use) && cycle.contains(call->getFunction());
}

void replace_cycle(const CallCycle& cycle, std::optional<unsigned> depth) {
  // Most variables then become values, of which only the live ones go on the stack.
  for (Function* function : cycle) {
    split_aggregates(*function);
    flatten(*function, CheckHooks::kept, cycle.getArrayRef());
  }

  // A function that calls itself in one place keeps its outermost call. The optimizer can then
  // drop the loop and its stack if it finds that place dead, as in std::sort of a short array.
  const auto is_inner = [&](const Use& use) { return is_call_within(cycle, use); };
  if (Function& only = *cycle.front(); cycle.size() == 1 && count_if(only.uses(), is_inner) == 1) {
    Function& loop = build_call_loop(cycle, only, {.in_all = depth, .outside = 1});
    only.replaceUsesWithIf(&loop, is_inner);
    return;
  }
  for (Function* root : cycle)
    if (!all_of(root->uses(), is_inner))
      root->replaceUsesWithIf(&build_call_loop(cycle, *root, {.in_all = depth}),
                              std::not_fn(is_inner));
}

} // namespace

void remove_recursion(KernelModule& kernel) {
  const SmallVector<CallCycle> cycles = find_cycles(*kernel.module);
  if (cycles.empty() || inlining_ends_recursion(*kernel.module)) return;

  std::optional<unsigned> depth;
  if (kernel.user_function->hasFnAttribute(recursion_depth_marker))
    depth = kernel.user_function->getFnAttributeAsParsedInteger(recursion_depth_marker);
  for (const CallCycle& cycle : cycles)
    if (none_of(cycle, [](const Function* function) { return function->isVarArg(); }))
      replace_cycle(cycle, depth);
  erase_dead_globals(*kernel.module);
}

} // namespace cliffless::plugin
