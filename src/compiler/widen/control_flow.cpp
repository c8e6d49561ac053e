// Linearises control flow: the blocks run in sequence, each masked to the lanes that reach it.
//
//   if (c) A;            if (any(m & c)) A under m & c;
//   else B;       =>     if (any(m & !c)) B under m & !c;
//   C                    C under m
//
// A mask has a vector part and a scalar part. A uniform branch changes only the scalar part, so it
// stays a scalar branch, and a loop that all lanes leave together stays an ordinary loop. A
// divergent loop iterates while any lane does, and collects the others' results as they leave.
//
// A block's test encloses all the blocks that it dominates. So, with loops in LCSSA form, a value
// only ever leaves a test or a loop as the operand of a phi, and travels with the phi's edge.
#include "compiler/widen/widen.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Up to this many speculatable instructions cost less than a test that may be mispredicted.
constexpr unsigned most_untested_instructions = 12;

struct Mask {
  Value* lanes;
  Value* taken;      ///< If false, no lane is active, whatever `lanes` holds.
  bool has_any_lane; ///< If taken.
};

/// An edge into a block that is still to be emitted, with its operands for the block's phis.
struct Edge {
  BasicBlock* to;
  Mask mask;
  SmallVector<Value*, 4> operands;
};

class Linearizer {
public:
  explicit Linearizer(LaneBuilder& builder) : b_(builder), shapes_(builder.shapes) {
    for (BasicBlock* block : drop_begin(shapes_.blocks()))
      children_[parent_of(*block)].push_back(block);
  }

  void run() { emit_block(*shapes_.blocks().front(), {b_.mask, b_.getTrue(), true}); }

private:
  /// The dominator, except that what follows a loop belongs to the loop's preheader.
  BasicBlock* parent_of(BasicBlock& block) const {
    BasicBlock* parent = shapes_.dominators.getNode(&block)->getIDom()->getBlock();
    for (Loop* loop = shapes_.loops.getLoopFor(parent); loop && !loop->contains(&block);
         loop = loop->getParentLoop())
      parent = loop->getLoopPreheader();
    return parent;
  }

  /// Whether every lane that runs `from` comes to `to` in the same iteration of their loop.
  bool always_reaches(BasicBlock& from, BasicBlock& to) const {
    const Loop* loop = shapes_.loops.getLoopFor(&from);
    SmallPtrSet<BasicBlock*, 16> visited{&to};
    for (SmallVector<BasicBlock*> pending{&from}; !pending.empty();) {
      BasicBlock* block = pending.pop_back_val();
      if (isa<ReturnInst>(block->getTerminator())) return false;
      for (BasicBlock* next : successors(block)) {
        if (loop && (!loop->contains(next) || next == loop->getHeader())) return false;
        if (visited.insert(next).second) pending.push_back(next);
      }
    }
    return true;
  }

  /// Spends `budget` on the block and all that it encloses.
  bool is_cheap_to_speculate(BasicBlock& block, unsigned& budget) const {
    if (shapes_.loops.isLoopHeader(&block)) return false;
    for (Instruction& instruction : block) {
      if (isa<PHINode>(instruction) || instruction.isTerminator()) continue;
      const bool is_slow = instruction.getOpcode() == Instruction::FDiv ||
                           (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction));
      if (budget-- == 0 || is_slow || instruction.mayReadOrWriteMemory() ||
          !isSafeToSpeculativelyExecute(&instruction, nullptr, nullptr, nullptr, nullptr, false))
        return false;
    }
    return all_of(children_.lookup(&block),
                  [&](BasicBlock* child) { return is_cheap_to_speculate(*child, budget); });
  }

  Value* both(Value* a, Value* b) {
    if (const auto* known = dyn_cast<Constant>(a); known && known->isAllOnesValue()) return b;
    return b_.CreateLogicalAnd(a, b); // `b` may be poison where `a` is false.
  }

  Value* active_lanes(const Mask& mask) {
    return b_.blend(mask.taken, mask.lanes, Constant::getNullValue(mask.lanes->getType()));
  }

  Value* is_active(const Mask& mask) {
    return mask.has_any_lane ? mask.taken : both(mask.taken, b_.any_of_lanes(mask.lanes));
  }

  SmallVector<Edge> take_edges(const BasicBlock& to) {
    const auto arrives = [&](const Edge& edge) { return edge.to == &to; };
    SmallVector<Edge> taken(make_filter_range(edges_, arrives));
    erase_if(edges_, arrives);
    return taken;
  }

  static bool share_lanes(ArrayRef<Edge> edges) {
    return all_of(edges,
                  [&](const Edge& edge) { return edge.mask.lanes == edges.front().mask.lanes; });
  }

  Mask join(ArrayRef<Edge> edges) {
    Mask mask = edges.front().mask;
    const bool shared = share_lanes(edges);
    if (!shared) mask = {active_lanes(mask), b_.getTrue(), false};
    for (const Edge& edge : drop_begin(edges)) {
      if (shared)
        mask.taken = b_.CreateOr(mask.taken, edge.mask.taken);
      else
        mask.lanes = b_.CreateOr(mask.lanes, active_lanes(edge.mask));
      mask.has_any_lane &= edge.mask.has_any_lane;
    }
    return mask;
  }

  void define_phis(BasicBlock& block, ArrayRef<Edge> edges) {
    for (auto [index, phi] : enumerate(block.phis())) {
      Value* value = edges.front().operands[index];
      for (const Edge& edge : drop_begin(edges)) {
        Value* condition = share_lanes(edges)           ? edge.mask.taken
                           : shapes_[&phi].is_regular() ? is_active(edge.mask)
                                                        : active_lanes(edge.mask);
        value = b_.blend(condition, edge.operands[index], value);
      }
      b_.define(phi, value);
    }
  }

  void add_edge(BasicBlock& from, BasicBlock& to, const Mask& mask) {
    Edge edge{&to, mask, {}};
    for (PHINode& phi : to.phis()) {
      Value* operand = phi.getIncomingValueForBlock(&from);
      edge.operands.push_back(shapes_[&phi].is_regular() ? b_.first(operand) : b_.wide(operand));
    }
    edges_.push_back(std::move(edge));
  }

  void add_edges(BasicBlock& block, const Mask& mask) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch) return;
    if (branch->isUnconditional() || branch->getSuccessor(0) == branch->getSuccessor(1))
      return add_edge(block, *branch->getSuccessor(0), mask);

    const bool is_uniform = shapes_[branch->getCondition()].is_uniform();
    Value* condition = b_.wide_unless_uniform(branch->getCondition());
    if (is_uniform && !mask.has_any_lane) condition = b_.CreateFreeze(condition);
    for (BasicBlock* to : successors(&block)) {
      add_edge(block, *to,
               is_uniform ? Mask{mask.lanes, both(mask.taken, condition), mask.has_any_lane}
                          : Mask{both(mask.lanes, condition), mask.taken, false});
      condition = b_.CreateNot(condition);
    }
  }

  /// Emits a block whose phis are defined, and all that it encloses.
  void emit_block(BasicBlock& block, const Mask& mask) {
    b_.mask = mask.lanes;
    widen_instructions(b_, block);
    add_edges(block, mask);
    for (BasicBlock* child : children_.lookup(&block)) {
      const SmallVector<Edge> edges = take_edges(*child);
      if (const Loop* loop = shapes_.loops.getLoopFor(child); loop && loop->getHeader() == child) {
        emit_loop(*loop, edges.front());
        continue;
      }
      define_phis(*child, edges);
      emit_tested(*child, always_reaches(block, *child) ? mask : join(edges));
    }
  }

  void emit_tested(BasicBlock& block, const Mask& mask) {
    unsigned budget = most_untested_instructions;
    if ((mask.has_any_lane && mask.taken == b_.getTrue()) || is_cheap_to_speculate(block, budget))
      return emit_block(block, mask);

    Value* condition = is_active(mask);
    BasicBlock* skipped = b_.GetInsertBlock();
    BasicBlock* begin = new_block(b_, block.getName());
    SmallVector<Edge> outer = std::exchange(edges_, {});
    b_.SetInsertPoint(begin);
    emit_block(block, {mask.lanes, b_.getTrue(), true});
    BasicBlock* end = b_.GetInsertBlock();
    BasicBlock* after = new_block(b_, "after");
    b_.CreateBr(after);
    BranchInst* test = BranchInst::Create(begin, after, condition, skipped);
    if (const BasicBlock* from = block.getSinglePredecessor())
      test->copyMetadata(*from->getTerminator(), LLVMContext::MD_unpredictable);
    b_.SetInsertPoint(after);

    DenseMap<std::pair<Value*, Value*>, PHINode*> phis;
    const auto merged = [&](Value* value, Constant* if_skipped) {
      PHINode*& phi = phis[{value, if_skipped}];
      if (phi) return phi;
      phi = b_.CreatePHI(value->getType(), 2);
      phi->addIncoming(value, end);
      phi->addIncoming(if_skipped, skipped);
      return phi;
    };
    const auto is_inside = [&](Value* value) {
      const auto* instruction = dyn_cast<Instruction>(value);
      return instruction && instruction->getParent()->getNumber() >= begin->getNumber();
    };
    for (Edge& edge : edges_) {
      // A mask that is empty when its block is skipped needs no scalar part to say so.
      const bool is_emptied = is_inside(edge.mask.lanes);
      if (is_emptied)
        edge.mask.lanes = merged(edge.mask.lanes, Constant::getNullValue(mask.lanes->getType()));
      if (edge.mask.taken == b_.getTrue() &&
          (is_emptied || (edge.mask.lanes == mask.lanes && mask.taken == b_.getTrue())))
        edge.mask.has_any_lane = false;
      else
        edge.mask.taken =
            edge.mask.taken == b_.getTrue() ? condition : merged(edge.mask.taken, b_.getFalse());
      for (Value*& operand : edge.operands)
        if (is_inside(operand)) operand = merged(operand, PoisonValue::get(operand->getType()));
    }
    edges_.insert(edges_.begin(), outer.begin(), outer.end());
  }

  /// The preheader was tested, so some lane enters.
  void emit_loop(const Loop& loop, const Edge& entry) {
    const bool is_divergent = shapes_.is_divergent(loop);
    SmallVector<Edge> outer = std::exchange(edges_, {});
    BasicBlock* before = b_.GetInsertBlock();
    BasicBlock* header = new_block(b_, "loop");
    b_.CreateBr(header);
    const auto carry = [&](Value* initial) {
      PHINode* phi = IRBuilder<>(header, header->begin()).CreatePHI(initial->getType(), 2);
      phi->addIncoming(initial, before);
      return phi;
    };

    b_.SetInsertPoint(header);
    const SmallVector<PHINode*> carried = map_to_vector<6>(entry.operands, carry);
    for (auto [phi, wide] : zip(loop.getHeader()->phis(), carried)) b_.define(phi, wide);
    PHINode* live = is_divergent ? carry(entry.mask.lanes) : nullptr;
    emit_block(*loop.getHeader(), {live ? live : entry.mask.lanes, b_.getTrue(), true});

    const Edge back = take_edges(*loop.getHeader()).front();
    const auto close = [&](PHINode* phi, Value* next) {
      phi->addIncoming(next, b_.GetInsertBlock());
      return next;
    };
    for (auto [phi, next] : zip(carried, back.operands)) close(phi, next);
    if (is_divergent) {
      close(live, back.mask.lanes);
      for (Edge& exit : edges_) {
        Value* leaving = active_lanes(exit.mask);
        for (Value*& operand : exit.operands) {
          PHINode* earlier = carry(Constant::getNullValue(operand->getType()));
          operand = close(earlier, b_.blend(leaving, operand, earlier));
        }
        PHINode* left = carry(Constant::getNullValue(leaving->getType()));
        exit.mask = {close(left, b_.CreateOr(left, leaving)), b_.getTrue(), false};
      }
    }
    BasicBlock* after = new_block(b_, "endloop");
    b_.CreateCondBr(is_active(back.mask), header, after);
    b_.SetInsertPoint(after);
    edges_.insert(edges_.begin(), outer.begin(), outer.end());
  }

  LaneBuilder& b_;
  const LaneShapes& shapes_;
  DenseMap<const BasicBlock*, SmallVector<BasicBlock*, 2>> children_;
  /// Those of the innermost test or loop.
  SmallVector<Edge> edges_;
};

} // namespace

void widen_control_flow(LaneBuilder& builder) { Linearizer(builder).run(); }

} // namespace cliffless
