// Simplifies a kernel until its addresses show their fields.
//
//   for (k = 0; k < dim; ++k)                   q[3 * i] = p[8 * i];
//     q[dim * i + k] = p[i].position[k];   =>   q[3 * i + 1] = p[8 * i + 1];  ...
//
// Copies and vectors become scalars, of which the unused ones go. Bounds on the range let LLVM
// prove that 32-bit indices do not wrap around. Each bound and each integer that is made a constant
// is recorded as an assumption, which a launch must satisfy to use the result.
#include "compiler/columns/steps.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/IR/Constants.h>

#include <cstring>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned most_bindings = 3;
/// Launches up to this long share an analysis, whatever their lengths.
constexpr std::uint64_t least_row_bound = 1 << 20;

std::uint64_t read_integer(std::span<const std::byte> closure, std::size_t offset,
                           std::size_t size) {
  std::uint64_t value = 0;
  std::memcpy(&value, &closure[offset], size);
  return value;
}

Assumptions assumptions_for(const Signature& signature, std::size_t closure_size,
                            const Geometry& geometry) {
  Assumptions assumptions;
  assumptions.closure_size = closure_size;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t extent = geometry.global[axis];
    assumptions.greatest_global[axis] = extent >> 62 ? UINT64_MAX : std::bit_ceil(extent);
  }
  assumptions.greatest_global[0] = std::max(assumptions.greatest_global[0], least_row_bound);
  if (signature.uses_groups) assumptions.local = std::to_array(geometry.local);
  return assumptions;
}

/// The variant's facts replace these bounds.
void bound_ids(Function& item, const Assumptions& assumptions) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t extent = assumptions.greatest_global[axis];
    if (extent == UINT64_MAX) continue;
    bound_position(*argument(item, Parameter::position, axis), {extent});
    bound_position(*argument(item, Parameter::global_range, axis), {extent + 1});
    const std::uint64_t size = assumptions.local ? (*assumptions.local)[axis] : 0;
    if (size == 0) continue;
    Argument* local_range = argument(item, Parameter::local_range, axis);
    local_range->replaceAllUsesWith(ConstantInt::get(local_range->getType(), size));
    bound_position(*argument(item, Parameter::local_id, axis), {size});
    bound_position(*argument(item, Parameter::group_id, axis), {divideCeil(extent, size)});
  }
}

void expose_fields(Function& item) {
  run_passes(item, "sccp,simplifycfg,instcombine<no-verify-fixpoint>", nullptr);
  if (item.size() > 1)
    run_passes(item,
               "correlated-propagation,loop(loop-rotate),"
               "bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,"
               "simplifycfg",
               nullptr);
  expand_copies(item);
  run_passes(item,
             "sroa<modify-cfg>,scalarizer<load-store>,early-cse<memssa>,"
             "instcombine<no-verify-fixpoint>,early-cse<memssa>,simplifycfg",
             nullptr);
}

} // namespace

bool Assumptions::hold_for(std::span<const std::byte> closure, const Geometry& geometry) const {
  return closure.size() == closure_size && (!local || std::ranges::equal(*local, geometry.local)) &&
         std::ranges::equal(geometry.global, greatest_global, std::less_equal()) &&
         all_of(integers, [&](const Integer& integer) {
           return read_integer(closure, integer.offset, integer.size) == integer.value;
         });
}

RecordAnalysis analyze_records(const PreparedKernel& kernel, std::span<const std::byte> closure,
                               const Geometry& geometry, const TargetDescription& target) {
  Workspace workspace(kernel.bitcode);
  Function& item = *workspace.module().getFunction("cliffless.item");
  RecordAnalysis analysis{assumptions_for(kernel.signature, closure.size(), geometry), {}, {}};

  const auto integer_of = [&](const Value* value) -> std::optional<Assumptions::Integer> {
    const auto* parameter = dyn_cast<Argument>(value);
    const unsigned bits =
        value->getType()->isIntegerTy() ? value->getType()->getIntegerBitWidth() : 0;
    const std::optional<std::uint32_t> offset = parameter ? field_offset(*parameter) : std::nullopt;
    if (!offset || !is_contained({8U, 16U, 32U, 64U}, bits) || *offset + bits / 8 > closure.size())
      return std::nullopt;
    return Assumptions::Integer{*offset, std::uint8_t(bits / 8),
                                read_integer(closure, *offset, bits / 8)};
  };
  const auto value_of = [&](const Value* value) {
    const std::optional<Assumptions::Integer> integer = integer_of(value);
    return integer ? std::optional(integer->value) : std::nullopt;
  };

  commit_multiply_adds(item, target.has_fma);
  bound_ids(item, analysis.assumptions);
  expose_fields(item);
  for (unsigned round = 0; round < most_bindings; ++round) {
    const SmallVector<Argument*> chosen = integers_to_bind(item, value_of);
    if (chosen.empty()) break;
    for (Argument* parameter : chosen) {
      analysis.assumptions.integers.push_back(*integer_of(parameter));
      parameter->replaceAllUsesWith(ConstantInt::get(parameter->getType(), *value_of(parameter)));
    }
    expose_fields(item);
  }
  separate_choices(item);

  analysis.uses = describe_records(item, value_of);
  for (Argument& parameter : item.args()) parameter.removeAttr(Attribute::Range);
  analysis.bitcode = workspace.bitcode();
  return analysis;
}

} // namespace cliffless
