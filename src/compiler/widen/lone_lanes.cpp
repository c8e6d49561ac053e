// Keeps scalar what a branch leaves to one lane, such as the work of a group's leader.
//
//   if (x % 32 == 0) { for (...) ... }     =>     for (each lane with x % 32 == 0) { for (...) ...
//   }
//
// In vectors, that lane would pay for masks, gathers and blends, and even a loop that is uniform
// would wait for selects where the core could predict its branches. So the blocks that the branch
// encloses become a function, which widening calls for each active lane in turn, and which is then
// inlined again. That is right however many lanes are active, as work-items are independent where
// they use no group operation. It gives up on those, and on blocks that lead to several places.
#include "compiler/analysis/accesses.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// A condition that holds for at most one lane in so many leaves that lane alone.
constexpr unsigned shortest_period = 8;
/// Fewer vector instructions cost less than a loop over the active lanes.
constexpr unsigned fewest_instructions = 32;
constexpr unsigned depth_limit = 4;

bool singles_out_a_lane(const LaneShapes& shapes, Value* condition, bool answer,
                        unsigned depth = 0) {
  Value *left = nullptr, *right = nullptr;
  if (answer ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
             : match(condition, m_LogicalOr(m_Value(left), m_Value(right))))
    return depth < depth_limit && (singles_out_a_lane(shapes, left, answer, depth + 1) ||
                                   singles_out_a_lane(shapes, right, answer, depth + 1));
  const auto equal = answer ? CmpInst::ICMP_EQ : CmpInst::ICMP_NE;
  if (!match(condition, m_SpecificICmp(equal, m_Value(left), m_Value(right)))) return false;
  if (shapes[left].is_uniform()) std::swap(left, right);
  if (!shapes[right].is_uniform() || !left->getType()->isIntegerTy() ||
      left->getType()->getIntegerBitWidth() > 64)
    return false;
  const auto [stride, length] = likely_pieces(shapes, left);
  return stride.value_or(0) != 0 && length >= std::min(shortest_period, shapes.lanes());
}

/// All the blocks that the first dominates, and the one that they lead to.
struct Region {
  SmallSetVector<BasicBlock*, 16> blocks;
  BasicBlock* exit = nullptr;

  bool defines(Value* value) const {
    auto* instruction = dyn_cast<Instruction>(value);
    return instruction && blocks.contains(instruction->getParent());
  }
};

std::optional<Region> lone_region_at(BasicBlock& first, const LaneShapes& shapes) {
  BasicBlock* before = first.getSinglePredecessor();
  const auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  const Loop* loop = shapes.loops.getLoopFor(&first);
  // The lanes that leave a loop one by one go on together.
  if (!branch || !branch->isConditional() || shapes.loops.getLoopFor(before) != loop ||
      !singles_out_a_lane(shapes, branch->getCondition(), branch->getSuccessor(0) == &first))
    return std::nullopt;

  Region region;
  SmallVector<BasicBlock*> dominated;
  shapes.dominators.getDescendants(&first, dominated);
  region.blocks.insert_range(dominated);
  unsigned cost = 0;
  for (BasicBlock* block : region.blocks) {
    const Loop* inner = shapes.loops.getLoopFor(block);
    if (inner != loop && inner && inner->getNumBlocks() > 1) cost += fewest_instructions;
    for (Instruction& instruction : *block) {
      if (group_operation(instruction) || isa<ReturnInst>(instruction)) return std::nullopt;
      if (!shapes[&instruction].is_regular()) cost += inner == loop ? 1 : fewest_instructions;
    }
    for (BasicBlock* next : successors(block)) {
      if (region.blocks.contains(next)) continue;
      if (region.exit && region.exit != next) return std::nullopt;
      region.exit = next;
    }
  }
  return region.exit && cost >= fewest_instructions ? std::optional(region) : std::nullopt;
}

/// Gives the region a last block, whose phis are all that it passes on.
BasicBlock* join_exits(Region& region) {
  SmallSetVector<BasicBlock*, 4> leaving;
  for (BasicBlock* block : predecessors(region.exit))
    if (region.blocks.contains(block)) leaving.insert(block);
  BasicBlock* last = SplitBlockPredecessors(region.exit, leaving.getArrayRef(), ".lone");
  region.blocks.insert(last);
  return last;
}

/// The function returns a struct of the values that are used after the region.
Function* outline(Region& region) {
  BasicBlock* first = region.blocks.front();
  Function& body = *first->getParent();
  FoldSingleEntryPHINodes(first);
  BasicBlock* last = join_exits(region);

  // The lane keeps the call from being taken for uniform.
  SmallSetVector<Value*, 16> inputs;
  inputs.insert(argument(body, Parameter::lane));
  for (BasicBlock* block : region.blocks)
    for (Instruction& instruction : *block)
      for (Value* operand : instruction.operand_values())
        if (isa<Instruction, Argument>(operand) && !region.defines(operand)) inputs.insert(operand);
  SmallVector<Use*> outputs;
  for (PHINode& phi : region.exit->phis())
    if (Use& use = phi.getOperandUse(phi.getBasicBlockIndex(last)); region.defines(use))
      outputs.push_back(&use);

  LLVMContext& context = body.getContext();
  Type* result =
      StructType::get(context, map_to_vector(outputs, [](Use* use) { return (*use)->getType(); }));
  Function* function = Function::Create(
      FunctionType::get(result, map_to_vector(inputs, std::mem_fn(&Value::getType)), false),
      GlobalValue::InternalLinkage, "cliffless.lone", body.getParent());
  BasicBlock* caller = BasicBlock::Create(context, "lone", &body, first);
  first->getSinglePredecessor()->getTerminator()->replaceSuccessorWith(first, caller);
  region.exit->replacePhiUsesWith(last, caller);
  for (BasicBlock* block : region.blocks)
    function->splice(function->end(), &body, block->getIterator());
  for (auto [input, parameter] : zip(inputs, function->args()))
    input->replaceUsesWithIf(&parameter, [&](Use& use) { return region.defines(use.getUser()); });

  last->getTerminator()->eraseFromParent();
  IRBuilder<> inside(last), outside(caller);
  Value* call = outside.CreateCall(function, inputs.getArrayRef());
  Value* returned = PoisonValue::get(result);
  for (auto [index, use] : enumerate(outputs)) {
    returned = inside.CreateInsertValue(returned, *use, index);
    use->set(outside.CreateExtractValue(call, index));
  }
  inside.CreateRet(returned);
  outside.CreateBr(region.exit);
  return function;
}

} // namespace

SmallVector<Function*> outline_lone_lanes(Kernel& kernel, Function& body) {
  const LaneShapes shapes(body, kernel.lanes);
  SmallVector<Region, 2> regions;
  for (BasicBlock* block : shapes.blocks()) {
    if (any_of(regions, [&](const Region& outer) { return outer.blocks.contains(block); }))
      continue;
    if (std::optional<Region> region = lone_region_at(*block, shapes))
      regions.push_back(std::move(*region));
  }
  return map_to_vector<6>(regions, [&](Region& region) {
    kernel.remark(Pass::widen, true, region.blocks.front()->getSinglePredecessor()->getTerminator(),
                  "the lane that this branch leaves alone runs as scalar code");
    return outline(region);
  });
}

} // namespace cliffless
