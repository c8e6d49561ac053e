// Withdraws requests for unrolling that would make a kernel too long to compile while its user
// waits.
//
// LLVM bounds a plain `#pragma unroll` only loop by loop, and one with a count not at all. Here the
// whole function has a budget. The loops that would become longest lose their requests first, so in
// a nest that is the outer one, and the short loops that index private arrays keep theirs. A
// request is only a hint, and LLVM's own limits then apply.
//
// A loop is often far longer just after inlining than it is in the end. So a request is only set
// aside, under a name that LLVM does not know, and can be renewed.
#include "compiler/ir/bound_unrolling.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The instructions that a function may grow to. One that is long already may grow by half.
constexpr std::uint64_t budget = 8192;
/// A loop that stays counts as at least this, since it may be unrolled once its trips are known.
constexpr std::uint64_t least_loop_size = 64;

constexpr StringRef request_prefix = "llvm.loop.unroll.", withdrawn_prefix = "cliffless.unroll.";

void rename_options(Loop& loop, StringRef from, StringRef to) {
  MDNode* id = loop.getLoopID();
  if (!id) return;
  LLVMContext& context = id->getContext();
  SmallVector<MDNode*> renamed;
  for (const MDOperand& operand : drop_begin(id->operands())) {
    const auto* option = dyn_cast<MDTuple>(operand);
    const auto* name = option && option->getNumOperands() > 0
                           ? dyn_cast<MDString>(option->getOperand(0))
                           : nullptr;
    if (!name || !name->getString().starts_with(from)) continue;
    SmallVector<Metadata*> parts(option->operands());
    parts[0] = MDString::get(context, (to + name->getString().drop_front(from.size())).str());
    renamed.push_back(MDNode::get(context, parts));
  }
  if (!renamed.empty())
    loop.setLoopID(makePostTransformationMetadata(context, id, {from}, renamed));
}

class Planner {
public:
  Planner(const LoopInfo& loops, ScalarEvolution& evolution)
      : loops_(loops), evolution_(evolution) {}

  /// How much the function grows if no loop may become longer than `limit`.
  std::uint64_t growth_within(std::uint64_t limit) {
    refused.clear();
    std::uint64_t growth = 0;
    for (Loop* loop : loops_) growth += size_within(*loop, limit) - plain_size(*loop);
    return growth;
  }

  SmallVector<Loop*> refused;

private:
  static std::uint64_t own_size(const Loop& loop, const auto& size_of_inner) {
    std::uint64_t size = 0;
    for (const BasicBlock* block : loop.blocks())
      if (none_of(loop, [&](const Loop* inner) { return inner->contains(block); }))
        size += block->size();
    for (Loop* inner : loop) size += std::max(least_loop_size, size_of_inner(*inner));
    return size;
  }

  static std::uint64_t plain_size(const Loop& loop) { return own_size(loop, plain_size); }

  std::uint64_t size_within(Loop& loop, std::uint64_t limit) {
    const std::uint64_t body =
        own_size(loop, [&](Loop& inner) { return size_within(inner, limit); });
    const std::uint64_t unrolled = SaturatingMultiply(body, requested_copies(loop));
    if (unrolled == body || unrolled <= limit) return unrolled;
    refused.push_back(&loop);
    return body;
  }

  std::uint64_t requested_copies(const Loop& loop) const {
    if (hasUnrollTransformation(&loop) != TM_ForcedByUser) return 1;
    const unsigned trips = evolution_.getSmallConstantMaxTripCount(&loop);
    if (const std::optional<int> count =
            getOptionalIntLoopAttribute(&loop, "llvm.loop.unroll.count"))
      return std::min<unsigned>(std::max(*count, 1), trips > 0 ? trips : UINT_MAX);
    // LLVM goes by a mere bound only if that is small.
    const bool is_exact = evolution_.getSmallConstantTripCount(&loop) > 0;
    return is_exact || (trips > 0 && trips <= 8) ? trips : 1;
  }

  const LoopInfo& loops_;
  ScalarEvolution& evolution_;
};

} // namespace

PreservedAnalyses BoundUnrollingPass::run(Function& function, FunctionAnalysisManager& analyses) {
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  if (loops.empty()) return PreservedAnalyses::all();
  const std::uint64_t size = function.getInstructionCount();
  const std::uint64_t room = std::max(budget, size + size / 2) - size;
  Planner planner(loops, analyses.getResult<ScalarEvolutionAnalysis>(function));
  for (std::uint64_t limit = budget; planner.growth_within(limit) > room;) limit = limit * 3 / 4;
  for (Loop* loop : planner.refused) rename_options(*loop, request_prefix, withdrawn_prefix);
  return PreservedAnalyses::all();
}

void renew_unrolling_requests(Function& function) {
  if (function.getInstructionCount() >= budget) return;
  const LoopInfo loops{DominatorTree(function)};
  for (Loop* loop : loops.getLoopsInPreorder())
    rename_options(*loop, withdrawn_prefix, request_prefix);
}

} // namespace cliffless
