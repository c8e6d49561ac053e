#include "compiler/survey/item_trace.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned depth_limit = 2000;
/// Enough to see a counter move in equal steps, and enough for one that doubles or halves.
constexpr unsigned iterations_to_see_steps = 3, most_tried_iterations = 40;
constexpr std::uint64_t assumed_trip_count = 16;

Constant* address(LLVMContext& context, std::int64_t value) {
  return ConstantInt::getSigned(Type::getInt64Ty(context), value);
}

TracedValue guess(Type* type, std::uint64_t seed) {
  seed = hash_pair(seed, 0);
  if (type->isPointerTy())
    return {address(type->getContext(), (first_loaded_segment + seed % 65536) << segment_bits),
            true};
  // Large enough to lie far apart if they become indices.
  if (type->isFloatingPointTy()) return {ConstantFP::get(type, double(seed % 65536) / 16), true};
  if (!type->isIntegerTy()) return {PoisonValue::get(type), true};
  return {
      ConstantInt::get(type, APInt(64, seed % (1 << 20)).zextOrTrunc(type->getIntegerBitWidth())),
      true};
}

BranchInst* conditional_branch(BasicBlock& block) {
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  return branch && branch->isConditional() ? branch : nullptr;
}

std::optional<std::int64_t> equal_step(std::uint64_t first, std::uint64_t second,
                                       std::uint64_t third) {
  return second - first == third - second ? std::optional(second - first) : std::nullopt;
}

} // namespace

std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = (a + 1) * 0x9e3779b97f4a7c15 + b;
  for (int i = 0; i < 2; ++i) bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits ^ (bits >> 32);
}

std::int64_t TracedValue::integer() const {
  if (const auto* real = dyn_cast<ConstantFP>(constant))
    return real->getValue().bitcastToAPInt().sextOrTrunc(64).getSExtValue();
  const auto* number = dyn_cast<ConstantInt>(constant);
  return number ? number->getValue().sextOrTrunc(64).getSExtValue() : 0;
}

ItemTrace::ItemTrace(ArrayRef<BasicBlock*> blocks, const LoopInfo& loops, Bindings parameters,
                     Choice choose)
    : loops_(loops), values_(std::move(parameters)) {
  frequencies_[blocks.front()] = 1;
  for (BasicBlock* block : blocks) {
    if (frequency(block) > 0 && loops.isLoopHeader(block)) enter(*loops.getLoopFor(block), choose);
    leave(*block);
  }
}

TracedValue ItemTrace::evaluate(Value* value, Trial* trial, unsigned depth) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || (trial && !trial->loop->contains(instruction))) trial = nullptr;
  Bindings& values = trial ? trial->values : values_;
  if (const auto found = values.find(value); found != values.end()) return found->second;
  if (isa<ConstantInt, ConstantFP, Function>(value)) return {cast<Constant>(value)};
  if (value->getType()->isPointerTy() && (!instruction || isa<AllocaInst>(value)))
    return {address(value->getContext(), 0)};
  if (!instruction || depth > depth_limit) return guess(value->getType(), 0);
  const TracedValue result = compute(*instruction, trial, depth + 1);
  return values[value] = result;
}

TracedValue ItemTrace::compute(Instruction& instruction, Trial* trial, unsigned depth) {
  Type* type = instruction.getType();
  const DataLayout& layout = instruction.getDataLayout();
  if (auto* phi = dyn_cast<PHINode>(&instruction))
    return trial ? guess(type, 0) : merge(*phi, depth);

  bool is_guess = false;
  const auto operand = [&](Value* value) {
    const TracedValue known = evaluate(value, trial, depth);
    is_guess |= known.is_guess;
    return known;
  };
  if (auto* select = dyn_cast<SelectInst>(&instruction)) {
    const bool holds = operand(select->getCondition()).integer() != 0;
    Constant* chosen = operand(holds ? select->getTrueValue() : select->getFalseValue()).constant;
    return {chosen, is_guess};
  }
  if (auto* step = dyn_cast<GEPOperator>(&instruction)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(layout.getIndexTypeSizeInBits(type), 0);
    if (!step->collectOffset(layout, offset.getBitWidth(), indices, offset)) return guess(type, 0);
    std::uint64_t sum = offset.getZExtValue() + operand(step->getPointerOperand()).integer();
    for (const auto& [index, scale] : indices)
      sum += scale.getZExtValue() * operand(index).integer();
    return {address(type->getContext(), sum), is_guess};
  }

  SmallVector<Constant*> operands;
  std::uint64_t seed = instruction.getOpcode();
  for (Value* value : instruction.operand_values()) {
    if (isa<MetadataAsValue>(value)) return guess(type, seed);
    const TracedValue known = operand(value);
    operands.push_back(known.constant);
    seed = hash_pair(seed, known.integer());
  }
  Constant* result = nullptr;
  if (auto* comparison = dyn_cast<CmpInst>(&instruction))
    result = ConstantFoldCompareInstOperands(comparison->getPredicate(), operands[0], operands[1],
                                             layout);
  else if (isa<PtrToIntInst, IntToPtrInst, AddrSpaceCastInst>(instruction))
    result = ConstantFoldIntegerCast(
        operands[0], type->isPointerTy() ? Type::getInt64Ty(type->getContext()) : type, false,
        layout);
  else if (isa<FreezeInst>(instruction))
    result = operands[0];
  else if (!instruction.mayReadOrWriteMemory() && !type->isPointerTy())
    result = ConstantFoldInstOperands(&instruction, operands, layout);
  return isa_and_nonnull<ConstantInt, ConstantFP>(result) ? TracedValue{result, is_guess}
                                                          : guess(type, seed);
}

/// Takes the likeliest edge into the block.
TracedValue ItemTrace::merge(PHINode& phi, unsigned depth) {
  const BasicBlock* block = phi.getParent();
  const auto flow = [&](const BasicBlock* from) { return flows_.lookup({from, block}); };
  const BasicBlock* likeliest =
      *std::ranges::max_element(phi.block_begin(), phi.block_end(), {}, flow);
  if (flow(likeliest) == 0 || loops_.isLoopHeader(block)) return guess(phi.getType(), 0);
  TracedValue known = evaluate(phi.getIncomingValueForBlock(likeliest), nullptr, depth);
  const Loop* loop = loops_.getLoopFor(likeliest);
  known.is_guess |= flow(likeliest) < frequency(block) || (loop && !loop->contains(block));
  return known;
}

void ItemTrace::enter(const Loop& loop, Choice choose) {
  SmallVector<Trial, iterations_to_see_steps> trials;
  Visit visit = count_iterations(loop, trials);
  visit.entries = frequency(loop.getHeader());
  visit.iterations.visited = choose(loop, visit.iterations.count);
  visits_[&loop] = visit;
  frequencies_[loop.getHeader()] *= double(visit.iterations.count);
  values_.insert_range(iteration_of(trials, visit.iterations.visited).values);
}

ItemTrace::Visit ItemTrace::count_iterations(const Loop& loop, SmallVectorImpl<Trial>& trials) {
  const auto try_next_iteration = [&] {
    Trial next{&loop, Bindings()};
    for (PHINode& phi : loop.getHeader()->phis()) {
      Value* incoming = phi.getIncomingValueForBlock(trials.empty() ? loop.getLoopPredecessor()
                                                                    : loop.getLoopLatch());
      next.values[&phi] = phi.getType()->isIntOrPtrTy()
                              ? evaluate(incoming, trials.empty() ? nullptr : &trials.back(), 0)
                              : guess(phi.getType(), trials.size());
    }
    trials.push_back(std::move(next));
  };
  while (trials.size() < iterations_to_see_steps) try_next_iteration();

  SmallVector<BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  Visit visit{{UINT64_MAX}};
  for (BasicBlock* exiting : exits) {
    std::optional<std::uint64_t> last = last_iteration(*exiting, trials);
    for (std::uint64_t iteration = 0; !last && iteration < most_tried_iterations; ++iteration) {
      if (iteration == trials.size()) try_next_iteration();
      const std::optional<bool> ends = leaves(*exiting, trials[iteration]);
      if (!ends) break;
      if (*ends) last = iteration;
    }
    visit.iterations.is_guess |= !last;
    if (last && *last < visit.iterations.count) {
      visit.iterations.count = *last + 1;
      visit.exit = exiting;
    }
  }
  if (visit.iterations.is_guess || !visit.exit)
    return {{std::min(visit.iterations.count, assumed_trip_count), 0, true}};
  return visit;
}

std::optional<bool> ItemTrace::leaves(BasicBlock& exiting, Trial& trial) {
  BranchInst* branch = conditional_branch(exiting);
  if (!branch) return std::nullopt;
  const TracedValue condition = evaluate(branch->getCondition(), &trial, 0);
  if (condition.is_guess) return std::nullopt;
  return !trial.loop->contains(branch->getSuccessor(condition.integer() != 0 ? 0 : 1));
}

/// Solves for the iteration in which a counter meets its bound, if it comes closer in equal steps.
std::optional<std::uint64_t> ItemTrace::last_iteration(BasicBlock& exiting,
                                                       MutableArrayRef<Trial> trials) {
  BranchInst* branch = conditional_branch(exiting);
  auto* test = branch ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
  if (!test || leaves(exiting, trials[0]) != false) return std::nullopt;
  const auto distance = [&](Trial& trial) -> std::uint64_t {
    return std::uint64_t(evaluate(test->getOperand(1), &trial, 0).integer()) -
           evaluate(test->getOperand(0), &trial, 0).integer();
  };
  const std::int64_t start = distance(trials[0]);
  const std::int64_t step = equal_step(start, distance(trials[1]), distance(trials[2])).value_or(0);
  if (step == 0 || start == INT64_MIN || start / step > 0) return std::nullopt;
  for (const std::uint64_t iteration : {-(start / step), -(start / step) + 1})
    if (Trial trial = iteration_of(trials, iteration); leaves(exiting, trial) == true)
      return iteration;
  return std::nullopt;
}

/// The values with which an iteration starts.
ItemTrace::Trial ItemTrace::iteration_of(ArrayRef<Trial> trials, std::uint64_t iteration) {
  Trial result{trials[0].loop, Bindings()};
  for (PHINode& phi : result.loop->getHeader()->phis()) {
    const auto in = [&](std::size_t index) { return trials[index].values.lookup(&phi); };
    const auto step = equal_step(in(0).integer(), in(1).integer(), in(2).integer());
    TracedValue& known = result.values[&phi];
    if (iteration < trials.size()) {
      known = in(iteration);
    } else if (auto* start = dyn_cast<ConstantInt>(in(0).constant); start && step) {
      const APInt distance = APInt(64, iteration * *step).sextOrTrunc(start->getBitWidth());
      known = {ConstantInt::get(start->getType(), start->getValue() + distance), in(2).is_guess};
    } else {
      known = guess(phi.getType(), hash_pair(iteration, in(2).integer()));
    }
  }
  return result;
}

/// Shares the block's frequency out among its successors.
void ItemTrace::leave(BasicBlock& block) {
  const Loop* loop = loops_.getLoopFor(&block);
  const auto send = [&](BasicBlock* to, double flow) {
    if (loops_.isLoopHeader(to) && loops_.getLoopFor(to)->contains(&block)) return;
    flows_[{&block, to}] += flow;
    frequencies_[to] += flow;
  };
  const double flow = frequency(&block);
  BranchInst* branch = conditional_branch(block);
  if (branch && loop && loop->isLoopExiting(&block)) {
    const Visit visit = visits_.lookup(loop);
    SmallVector<BasicBlock*> exits;
    loop->getExitingBlocks(exits);
    const double leaving = visit.entries * (visit.exit ? visit.exit == &block : 1.0 / exits.size());
    for (BasicBlock* to : successors(&block))
      send(to, loop->contains(to) ? std::max(flow - leaving, 0.0) : leaving);
    return;
  }
  if (flow == 0) return;
  const TracedValue condition = branch ? value(branch->getCondition()) : TracedValue{};
  if (branch && !condition.is_guess)
    return send(branch->getSuccessor(condition.integer() != 0 ? 0 : 1), flow);
  // A path that ends the program, as a failed assertion does, is never taken.
  SmallVector<BasicBlock*, 2> targets(successors(&block));
  erase_if(targets, [](BasicBlock* to) { return isa<UnreachableInst>(to->getTerminator()); });
  for (BasicBlock* to : targets) send(to, flow / targets.size());
}

} // namespace cliffless
