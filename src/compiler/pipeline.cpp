// From a prepared kernel and its facts to the entry points of one variant.
#include "compiler/pipeline.hpp"

#include "compiler/fusion/fusion.hpp"
#include "compiler/math/math.hpp"
#include "compiler/nests/nests.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/widen/widen.hpp"
#include "support/error.hpp"

#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

namespace cliffless {
namespace {

constexpr auto simd = Target::Model::simd, simt = Target::Model::simt;

struct Step {
  std::string_view name;
  void (*run)(Kernel&);
  /// Switching this pass off skips the step. Steps without one are needed for any code at all.
  std::optional<Pass> pass = std::nullopt;
  /// The only execution model that gains from it.
  std::optional<Target::Model> model = std::nullopt;
};

constexpr Step steps[] = {
    {"retarget", retarget},
    {"steps", order_sub_group_steps, std::nullopt, simt},
    {"spans", choose_form_of_spans},
    {"ids", bind_ids},
    {"privatize", privatize_reductions, Pass::privatize, simd},
    {"specialize", bind_facts},
    {"forward", forward_between_parts},
    {"loops", simplify_loops},
    {"runs", parallelize_loops, Pass::axes},
    {"simplify", simplify},
    {"in_place", take_spans_in_place},
    {"counters", narrow_counters, Pass::narrow},
    {"delinearize", delinearize, Pass::axes},
    {"axes", arrange_axes, Pass::axes},
    {"scalarize", scalarize_array_reductions, Pass::widen},
    {"registers", scalarize_counters, Pass::privatize, simt},
    {"reduce", reduce_atomics, Pass::atomics},
    {"atomics", privatize_atomics, Pass::atomics},
    {"tile", tile_for_simd, Pass::tile, simd},
    {"rows", transpose_rows, Pass::tile, simd},
    {"blocks", tile_for_simt, Pass::tile, simt},
    {"lanes", choose_lanes},
    {"coarsen", coarsen_rows, Pass::coarsen, simt},
    {"interleave", interleave_loops, Pass::interleave, simd},
    {"overlap", overlap_loads, Pass::interleave, simt},
    {"barriers", [](Kernel& kernel) { number_barriers(*kernel.item); }},
    {"align", align_output_rows, Pass::stream},
    {"private", place_private_memory},
    {"narrow", narrow_indices},
    {"split", split_borders, Pass::split},
    {"stream", mark_streaming_stores, Pass::stream},
    {"prefetch", prefetch_strides, Pass::interleave, simd},
    {"widen", widen},
    {"fills", fill_private_arrays, Pass::widen, simd},
    {"alternatives", list_alternatives, std::nullopt, simd},
    {"pack", pack_groups, Pass::axes, simt},
    {"entry", [](Kernel& kernel) { kernel.target.build_entry_points(kernel); }},
    {"output", [](Kernel& kernel) { kernel.target.lower_output(kernel.module); }},
    {"math", lower_math},
    {"polish", [](Kernel& kernel) { kernel.target.polish(kernel); }},
    {"reciprocals", divide_by_reciprocals, Pass::narrow, simd},
    {"checks", link_checks},
    {"late", [](Kernel& kernel) { kernel.target.run_late_passes(kernel); }},
};

void run_step(const Step& step, Kernel& kernel) {
  if (step.pass && kernel.disabled.contains(*step.pass)) return;
  if (step.model && step.model != kernel.target.model) return;
  step.run(kernel);
  // A fault of ours must reach the user as an exception, not as a crash further on in LLVM.
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(kernel.module, &stream))
    throw Error(Error::Kind::build,
                "internal error after the step '" + std::string(step.name) + "': " + faults);
}

} // namespace

void run_pipeline(Kernel& kernel, llvm::function_ref<bool(std::string_view next)> goes_on) {
  for (const Step& step : steps) {
    if (goes_on && !goes_on(step.name)) return;
    run_step(step, kernel);
  }
}

} // namespace cliffless
