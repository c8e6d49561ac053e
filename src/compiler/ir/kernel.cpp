#include "compiler/ir/kernel.hpp"

#include "compiler/interface/source_marks.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace cliffless {
namespace {

PassSet with_passes_of(Alternatives alternatives, PassSet disabled) {
  for (const AlternativeTraits& traits : all_alternatives)
    if (const std::optional<Pass> pass = pass_without(traits.alternative);
        pass && alternatives.contains(traits.alternative))
      disabled.insert(*pass);
  return disabled;
}

} // namespace

std::optional<Pass> pass_without(Alternative alternative) {
  switch (alternative) {
  case Alternative::cached_stores: return Pass::stream;
  case Alternative::uninterleaved: return Pass::interleave;
  case Alternative::unsplit: return Pass::split;
  case Alternative::scalar: return Pass::widen;
  case Alternative::original_axes: return Pass::axes;
  case Alternative::ungathered_atomics: return Pass::atomics;
  case Alternative::untiled: return Pass::tile;
  case Alternative::more_lanes:
  case Alternative::fewer_lanes: break;
  }
  return std::nullopt;
}

std::string source_line(const Instruction& instruction) {
  for (const DILocation* at = instruction.getDebugLoc(); at; at = at->getInlinedAt()) {
    if (at->getLine() == 0 || is_in_library(*at->getScope())) continue;
    return (sys::path::filename(at->getFilename()) + ":" + Twine(at->getLine())).str();
  }
  return {};
}

std::uint64_t module_flag(const Module& module, StringRef name, std::uint64_t fallback) {
  const auto* value = mdconst::extract_or_null<ConstantInt>(module.getModuleFlag(name));
  return value ? value->getZExtValue() : fallback;
}

bool is_multiple_of(const IntegerFact& fact, std::uint64_t power_of_two) {
  if (fact.value) return *fact.value % power_of_two == 0;
  return Log2_64(power_of_two) <= fact.zero_bits;
}

Kernel::Kernel(Module& module, const Signature& signature, const Facts& facts, const Target& target,
               PassSet disabled)
    : module(module), signature(signature), facts(facts), target(target),
      disabled(with_passes_of(facts.alternatives, disabled)),
      item(module.getFunction("cliffless.item")), volume(facts.volume) {
  plan.state_alignment =
      std::max<std::uint64_t>(module_flag(module, "cliffless.state_alignment", 1), 1);
  // Threads exchange their states as whole words.
  plan.state_size = alignTo(module_flag(module, "cliffless.state_size", 0), 4);
  plan.may_wait = signature.reach.may_wait;
}

bool Kernel::has_tail() const { return output || !is_multiple_of(extents[0], lanes); }

SmallVector<Function*, 2> Kernel::bodies() const {
  if (interior) return {item, interior};
  return {item};
}

const ClosureField* Kernel::field(const Value& value) const {
  const auto* parameter = dyn_cast<Argument>(&value);
  if (!parameter) return nullptr;
  const std::optional<std::uint32_t> offset = field_offset(*parameter);
  const auto kind =
      value.getType()->isPointerTy() ? ClosureField::Kind::pointer : ClosureField::Kind::integer;
  const auto found = find_if(signature.fields, [&](const ClosureField& field) {
    return field.offset == offset && field.kind == kind && value.getType()->isIntOrPtrTy() &&
           field.size == module.getDataLayout().getTypeStoreSize(value.getType());
  });
  return found == signature.fields.end() ? nullptr : &*found;
}

const PointerFact* Kernel::pointer_fact(const Value& value) const {
  const ClosureField* found = field(value);
  if (!found || found->kind != ClosureField::Kind::pointer) return nullptr;
  return &facts.pointers[rank_in_kind(*found)];
}

std::size_t Kernel::rank_in_kind(const ClosureField& field) const {
  return std::count_if(signature.fields.data(), &field,
                       [&](const ClosureField& earlier) { return earlier.kind == field.kind; });
}

void Kernel::note_untuned_cost(double cost) {
  if (plan.state_size == 0)
    plan.untuned_cost = std::clamp<double>(cost, plan.untuned_cost, UINT32_MAX);
}

bool Kernel::may_tile(double untuned_cost) {
  note_untuned_cost(untuned_cost);
  // One launch of this much work outlasts the compilation, even on a large device.
  const double long_launch = target.is_simd() ? 0x1p34 : 0x1p41;
  double work = untuned_cost;
  for (const IntegerFact& extent : facts.global) work *= double(extent.value.value_or(1));
  // The order of a reduction must not change from launch to launch.
  plan.awaits_tiling = !facts.is_hot && plan.state_size == 0 && work < long_launch;
  if (plan.awaits_tiling)
    remark(Pass::tile, false, nullptr, "tiling waits until the kernel is launched again");
  return !plan.awaits_tiling;
}

void Kernel::remark(Pass pass, bool applied, const Instruction* where, const Twine& message) {
  Remark added{pass, applied, where ? source_line(*where) : "", message.str()};
  const bool is_new = none_of(remarks, [&](const Remark& other) {
    return other.location == added.location && other.message == added.message;
  });
  if (is_new) remarks.push_back(std::move(added));
}

} // namespace cliffless
