// Lets a GPU reduce long spans in place, as a histogram with atomics does.
//
//   state.bins[k] += v, a copy in each thread     =>     bins[k].fetch_add(v)
//
// The headers write both forms for each span whose operation atomics have, and ask
// __cliffless_spans_in_place() which to run. A reduction may combine its terms in any order, and no
// work-item may access its variables, so both give the same. privatize_atomics.cpp then gives each
// block a table. Variables that must start from the identity are set by a launch of their own.
//
// A CPU has few threads, so there the copies are faster.
#include "compiler/analysis/named_calls.hpp"
#include "compiler/analysis/pure_copier.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

using namespace llvm;

namespace cliffless {
namespace {

constexpr StringRef question = "__cliffless_spans_in_place", declaration = "__cliffless_span";

/// The operands of the declaration.
enum Operand : std::uint8_t {
  variables,
  bytes,
  element_size,
  identity,
  bytes_to_reset,
  state_size
};

/// A kernel with local memory gets no tables, and up to this size copies beat contended atomics.
constexpr std::uint32_t largest_copy_beside_local_memory = 4 << 10;
/// Beyond this, the copies of all threads may not fit a GPU's memory.
constexpr std::uint32_t largest_copy = 64 << 10;

bool works_in_place(const Kernel& kernel) {
  Function& item = *kernel.item;
  if (kernel.target.is_simd() || writes_closure(item)) return false;
  if (kernel.disabled.contains(Pass::atomics)) return kernel.plan.state_size > largest_copy;
  return argument(item, Parameter::local_memory)->use_empty() ||
         kernel.plan.state_size > largest_copy_beside_local_memory;
}

void emit_reset(Kernel& kernel, CallInst& span) {
  IRBuilder<> b(extend_stage(kernel, kernel.setup));
  PureCopier copier(b);
  const auto operand = [&](Operand index) { return copier.copy(span.getArgOperand(index)); };
  const std::uint64_t size = constant_operand(span, element_size);
  Value* start = operand(variables);
  Value* value = b.CreateTrunc(operand(identity), b.getIntNTy(8 * size));
  emit_shared_loop(b, operand(bytes_to_reset), size,
                   [&](Value* offset) { b.CreateStore(value, b.CreatePtrAdd(start, offset)); });
  b.CreateRetVoid();
}

} // namespace

void choose_form_of_spans(Kernel& kernel) {
  if (!kernel.module.getFunction(question)) return;
  const bool in_place = works_in_place(kernel);
  lower_calls(kernel.module, question,
              [&](CallInst& call) { return ConstantInt::getBool(call.getContext(), in_place); });
  for (Function& function : kernel.module)
    if (!function.isDeclaration()) run_passes(function, "sccp,instsimplify,simplifycfg", nullptr);
}

void take_spans_in_place(Kernel& kernel) {
  lower_calls(kernel.module, declaration, [&](CallInst& span) {
    kernel.plan.state_size = alignTo(constant_operand(span, state_size), 4);
    if (const ClosureField* field = kernel.field(*span.getArgOperand(variables)))
      kernel.span_bytes[field->offset] = constant_operand(span, bytes);
    if (const auto* known = dyn_cast<Constant>(span.getArgOperand(bytes_to_reset));
        !known || !known->isNullValue())
      emit_reset(kernel, span);
    kernel.remark(Pass::atomics, true, nullptr, "a span is reduced in place");
    return nullptr;
  });
}

} // namespace cliffless
