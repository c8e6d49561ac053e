// From a prepared kernel and its facts to the entry points of one variant.
#include "compiler/pipeline.hpp"

#include "compiler/checks/link_checks.hpp"
#include "compiler/passes/passes.hpp"
#include "support/error.hpp"

#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

namespace cliffless {
namespace {

struct Step {
  std::string_view name;
  void (*run)(Kernel&);
  /// Switching this pass off skips the step. Steps without one are needed for any code at all.
  std::optional<Pass> pass = std::nullopt;
};

constexpr Step steps[] = {
    {"retarget", retarget},
    {"ids", bind_ids},
    {"totals", privatize_reductions, Pass::shape},
    {"specialize", bind_facts},
    {"simplify", simplify},
    {"counters", narrow_counters, Pass::narrow},
    {"shape", shape_range, Pass::shape},
    {"bins", select_bins, Pass::widen},
    {"atomics", collect_atomics, Pass::atomics},
    {"lanes", choose_lanes},
    {"rows", coarsen_rows, Pass::shape},
    {"turns", interleave_loops, Pass::shape},
    {"barriers", [](Kernel& kernel) { number_barriers(*kernel.item); }},
    {"align", align_output_rows, Pass::stream},
    {"private", place_private_memory},
    {"narrow", narrow_indices},
    {"split", split_borders, Pass::split},
    {"stream", mark_streaming_stores, Pass::stream},
    {"widen", widen},
    {"entry", build_entry_points},
    {"output", lower_output},
    {"polish", polish},
    {"checks", link_checks},
    {"products", narrow_products},
    {"masks", lower_masks},
    {"tests", test_after_step},
    {"pieces", cut_long_blocks},
};

void run_step(const Step& step, Kernel& kernel) {
  if (!step.pass || !kernel.disabled.contains(*step.pass)) step.run(kernel);
  // A fault of ours must reach the user as an exception, not as a crash further on in LLVM.
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(kernel.module, &stream))
    throw Error(Error::Kind::build,
                "internal error after the step '" + std::string(step.name) + "': " + faults);
}

} // namespace

void run_pipeline(Kernel& kernel, std::string_view last) {
  for (const Step& step : steps) {
    run_step(step, kernel);
    if (step.name == last) return;
  }
  if (!last.empty())
    throw Error(Error::Kind::invalid, "there is no step named '" + std::string(last) + "'");
}

void run_pipeline_while(Kernel& kernel, llvm::function_ref<bool(std::string_view next)> goes_on) {
  for (const Step& step : steps) {
    if (!goes_on(step.name)) return;
    run_step(step, kernel);
  }
}

} // namespace cliffless
