#include "compiler/interface/survey.hpp"

#include "compiler/ir/workspace.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/survey/obstacles.hpp"
#include "compiler/target_list.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Loops of unknown length may hold this much of the work before a count means nothing.
constexpr double most_assumed_share = 0.1;

void add_up_bytes(const LaunchProfile& profile, Survey& survey) {
  double needed = 0;
  bool is_known = true;
  for (const auto& [segment, use] : profile.arrays) {
    const Footprint footprint(use);
    needed += footprint.read + footprint.written;
    survey.touched_bytes += std::max(footprint.read, footprint.written) * footprint.waste();
    is_known &= footprint.is_known;
  }
  if (is_known) survey.needed_bytes = needed;
}

void note_lines(const Kernel& kernel, const LaunchProfile& profile, Survey& survey) {
  double all = 0;
  for (const Instruction& instruction : instructions(*kernel.item)) {
    const std::string line = line_of(instruction).line;
    if (line.empty()) continue;
    const double weight =
        profile.executions.lookup(instruction.getParent()) * weight_of(instruction);
    survey.line_shares[line] += weight;
    all += weight;
  }
  for (auto& [line, share] : survey.line_shares) share = all > 0 ? share / all : 0;
}

/// A variant without exact facts may have laid its lanes along a row that turns out to be short.
void find_idle_lanes(const Kernel& kernel, const SampleLaunch& launch,
                     ObstacleCollector& collector) {
  const std::uint64_t row = arguments_for(kernel.plan, launch.geometry).space[0];
  if (kernel.target.has_vector_lanes && !kernel.plan.tile_is_group && kernel.lanes > 2 && row == 1)
    collector.add(
        {.kind = Obstacle::Kind::scalar,
         .reason = "it was compiled for any range, and its lanes lie along a dimension of size 1"});
}

/// A GPU's threads are lanes already, so it only matters there that each moves few bytes.
void find_missing_lanes(const Kernel& kernel, const LaunchProfile& profile,
                        ObstacleCollector& collector) {
  if (kernel.lanes > 1 || kernel.facts.alternatives.contains(Alternative::scalar)) return;
  const auto refusal = find_if(kernel.remarks, [](const Remark& remark) {
    return remark.pass == Pass::widen && !remark.applied;
  });
  const bool is_off = refusal == kernel.remarks.end();
  const std::string reason =
      is_off ? "widening is switched off" : StringRef(refusal->message).split(": ").second.str();
  if (kernel.target.has_vector_lanes) {
    if (!StringRef(reason).contains("vectorised") && !StringRef(reason).contains("gather"))
      collector.add({.kind = Obstacle::Kind::scalar, .reason = reason},
                    {is_off ? "" : refusal->location, ""});
    return;
  }
  if (StringRef(reason).contains("small")) return;
  for (const auto& [segment, use] : profile.arrays)
    for (const Access& access : use.accesses)
      if (access.lane.typical() == access.size && access.size <= (is_off ? 4 : 2))
        collector.add({.kind = Obstacle::Kind::narrow, .bytes = access.size, .reason = reason},
                      line_of(*access.instruction), 4 * access.distinct);
}

bool is_removed_by_tiling(const Obstacle& obstacle) {
  using enum Obstacle::Kind;
  return is_contained({transposed, crossed, own_rows, strided}, obstacle.kind);
}

} // namespace

Survey survey(const PreparedKernel& prepared, const Facts& facts,
              const TargetDescription& description, PassSet disabled, const SampleLaunch& launch,
              SurveyDepth depth) {
  Workspace workspace(prepared.bitcode);
  const std::unique_ptr<Target> target = create_target(description);
  Kernel kernel(workspace.module(), prepared.signature, facts, *target, disabled);
  Survey survey;
  ObstacleCollector collector, before_tiling;
  LaunchProfile profile;
  Arithmetic arithmetic;
  const auto is_tiled = [&] { return kernel.is_tiled || kernel.plan.awaits_tiling; };
  run_pipeline(kernel, [&](std::string_view next) {
    if (next == "tile") {
      profile = profile_launch(kernel, launch);
      arithmetic = count_arithmetic(kernel, profile);
      add_up_bytes(profile, survey);
      note_lines(kernel, profile, survey);
      survey.hotspot = find_hotspot(kernel, profile);
      find_in_accesses(kernel, profile, before_tiling);
      find_in_arithmetic(kernel, profile, before_tiling);
    } else if (next == "coarsen" && !is_tiled()) {
      // The instructions that were profiled are still there.
      find_missing_lanes(kernel, profile, collector);
      find_idle_lanes(kernel, launch, collector);
      find_in_accesses(kernel, profile, collector);
      find_in_arithmetic(kernel, profile, collector);
    } else if (next == "widen" && !is_tiled()) {
      find_unproven_contiguity(kernel, collector);
    }
    return next != "math" || depth == SurveyDepth::complete;
  });

  if (depth == SurveyDepth::complete) {
    raw_string_ostream(survey.ir) << kernel.module;
    survey.assembly = target->emit(kernel.module, Target::Format::assembly);
    if (target->vector_registers > 0 && !is_tiled()) find_spills(survey.assembly, collector);
  }

  if (profile.data_dependent_executions <= most_assumed_share * arithmetic.instructions)
    survey.operations = arithmetic.operations;
  survey.private_bytes = kernel.plan.stack_bytes;
  for (std::size_t pass = 0; pass < std::size_t(Pass::count); ++pass)
    if (disabled.contains(Pass(pass))) survey.disabled_passes.emplace_back(name_of(Pass(pass)));
  survey.remarks = std::move(kernel.remarks);
  survey.obstacles = (is_tiled() ? before_tiling : collector).obstacles(arithmetic.instructions);
  if (is_tiled()) std::erase_if(survey.obstacles, is_removed_by_tiling);
  if (kernel.plan.awaits_tiling) survey.hotspot.kind = Hotspot::Kind::untiled;
  return survey;
}

} // namespace cliffless
