// Avoids the valid forms that Intel's OpenCL runtime for CPUs miscompiles.
//
//   Form                                            The driver
//   if (thread.x == 0 && f(thread.y)) ...           drops the first test, if they open the kernel
//   p[long(int(i + 0x7fffff83u))]                   takes the elements for adjacent where i wraps
//   if (i < n) ... n / (i + 1)                      also divides in the lanes that are off
//   long(short(a)) * short(b) >> 32                 loses the sign
//   p[i] = int(i) * 3;  q[i] = ~long(i);            keeps the first vector's products for the rest
//   if (c) { loop; v = 5; } else { loop; v = 6; }   gives all lanes the first one's v
//
// The driver itself makes the last form out of a loop that tests a condition from outside it. The
// rewrites use the launch's global offset. That is zero, so no value changes, but no compiler can
// know it.
#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::spirv {
namespace {

using ValueSet = SmallPtrSet<const Value*, 32>;

bool is_thread_id(const Value& value) {
  return is_contained({BuiltIn::LocalInvocationId, BuiltIn::GlobalInvocationId},
                      built_in_read_by(value));
}

bool is_source_of_divergence(const Value& value) {
  return isa<AllocaInst, AtomicRMWInst, AtomicCmpXchgInst>(value) || is_thread_id(value);
}

struct Threads final : TargetTransformInfoImplBase {
  explicit Threads(const DataLayout& layout) : TargetTransformInfoImplBase(layout) {}

  bool hasBranchDivergence(const Function*) const override { return true; }
  InstructionUniformity getInstructionUniformity(const Value* value) const override {
    return is_source_of_divergence(*value) ? InstructionUniformity::NeverUniform
                                           : InstructionUniformity::Default;
  }
};

/// The instructions whose values may differ between threads.
ValueSet find_divergent(Function& kernel) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return CycleAnalysis(); });
  analyses.registerPass([] {
    return TargetIRAnalysis([](const Function& function) {
      return TargetTransformInfo(std::make_unique<const Threads>(function.getDataLayout()));
    });
  });
  const UniformityInfo uniformity = UniformityInfoAnalysis().run(kernel, analyses);
  ValueSet divergent;
  for (const Value& value : instructions(kernel))
    if (uniformity.isDivergent(&value)) divergent.insert(&value);
  return divergent;
}

/// Adds a value and, step by step, the users that pass the test.
void add_with_users(ValueSet& set, const Value& first, function_ref<bool(const User&)> passes) {
  for (SmallVector<const Value*> pending{&first}; !pending.empty();)
    if (const Value* value = pending.pop_back_val(); set.insert(value).second)
      for (const User* user : value->users())
        if (passes(*user)) pending.push_back(user);
}

/// Whether a value that steps evenly from thread to thread may still do so after this use.
bool keeps_steps(const User& user) {
  return isa<OverflowingBinaryOperator, TruncInst, PHINode, SelectInst, FreezeInst>(user) ||
         match(&user, m_Or(m_Value(), m_Value())) || match(&user, m_Not(m_Value()));
}

class Workarounds {
public:
  explicit Workarounds(Function& kernel)
      : kernel_(kernel), b_(&*kernel.getEntryBlock().begin()), divergent_(find_divergent(kernel)),
        zero_(read_built_in(b_, BuiltIn::GlobalOffset, 0)) {}

  /// The driver looks at the opening tests only if nothing with an effect comes before them.
  /// That also costs it some optimisations, so an id's plain upper bound stays as it is.
  void keep_opening_tests() {
    const auto is_safe = [&](const BasicBlock& block) {
      Value *test = nullptr, *id = nullptr, *bound = nullptr;
      if (!match(block.getTerminator(), m_Br(m_Value(test), m_BasicBlock(), m_BasicBlock())))
        return true;
      return !divergent_.contains(test) ||
             (match(test,
                    m_SpecificICmp(CmpInst::ICMP_ULT, m_SExtOrSelf(m_Value(id)), m_Value(bound))) &&
              built_in_read_by(*id) && !divergent_.contains(bound));
    };
    if (all_of(kernel_, is_safe)) return;
    b_.SetInsertPoint(zero_);
    b_.CreateCall(kernel_.getParent()->getOrInsertFunction(relaxed_fence_name, b_.getVoidTy()));
  }

  void hide_operands() {
    const ValueSet wrapping = find_wrapping();
    for (Instruction& instruction : instructions(kernel_)) {
      if (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)))
        hide(instruction.getOperandUse(1));
      if (is_shift_of_narrow_product(instruction) || extends_sign_of(instruction, wrapping))
        hide(instruction.getOperandUse(0));
    }
  }

  /// A product of an id, or a sum of two, gets an operand that does not seem to step evenly. Those
  /// of 64 bits are right, and make addresses, so they are hidden only where they are truncated.
  void hide_narrow_multiples_of_ids() {
    const ValueSet stepping = find_stepping();
    const auto steps = [&](const Use& operand) { return stepping.contains(operand); };
    ValueSet from_wide_multiples;
    for (Instruction& instruction : instructions(kernel_)) {
      if (!isa<BinaryOperator>(instruction) || !keeps_steps(instruction) ||
          instruction.getType()->isIntegerTy(1) ||
          count_if(instruction.operands(), steps) < (is_product(instruction) ? 1 : 2))
        continue;
      if (is_wide(instruction))
        add_with_users(from_wide_multiples, instruction, is_wide);
      else
        hide(*find_if(instruction.operands(), steps));
    }
    for (Instruction& instruction : instructions(kernel_))
      if (isa<TruncInst>(instruction) && from_wide_multiples.contains(instruction.getOperand(0)))
        hide(instruction.getOperandUse(0));
  }

  /// Where threads differ only in the way that they came, one choice gets to depend on their ids.
  void show_divergent_joins() {
    const auto any = [](const User&) { return true; };
    ValueSet from_ids;
    for (const Instruction& instruction : instructions(kernel_))
      if (is_source_of_divergence(instruction)) add_with_users(from_ids, instruction, any);
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel_))
      for (PHINode& phi : block->phis()) {
        if (!divergent_.contains(&phi) || from_ids.contains(&phi)) continue;
        add_with_users(from_ids, phi, any);
        b_.SetInsertPoint(phi.getIncomingBlock(0)->getTerminator());
        Value* ids = read_built_in(b_, BuiltIn::LocalInvocationId, 0);
        for (const unsigned axis : {1, 2})
          ids = b_.CreateOr(ids, read_built_in(b_, BuiltIn::LocalInvocationId, axis));
        Value* choice = phi.getIncomingValue(0);
        phi.setIncomingValue(0, b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(ids, zero_)), choice,
                                                other_than(*choice)));
      }
  }

  /// A divergent condition from outside a loop seems to change in it, so the loop is not
  /// unswitched.
  void vary_invariant_conditions() {
    const LoopInfo loops{DominatorTree(kernel_)};
    DenseMap<const Loop*, Value*> falsehoods;
    for (Instruction& instruction : instructions(kernel_)) {
      const Loop* loop = loops.getLoopFor(instruction.getParent());
      if (!loop || isa<PHINode>(instruction)) continue;
      for (Use& operand : instruction.operands()) {
        if (!operand->getType()->isIntegerTy(1) || !divergent_.contains(operand) ||
            !loop->isLoopInvariant(operand))
          continue;
        Value*& falsehood = falsehoods[loop];
        if (!falsehood) falsehood = false_in_each_trip(*loop);
        b_.SetInsertPoint(&instruction);
        operand.set(b_.CreateXor(operand, falsehood));
      }
    }
  }

  /// Unrolling a loop with barriers saves nothing beside them, and takes the driver seconds.
  void hide_trip_counts_around_barriers() {
    const LoopInfo loops{DominatorTree(kernel_)};
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      const auto synchronizes = [](const BasicBlock* block) {
        return any_of(*block, [](const Value& step) { return group_operation(step).has_value(); });
      };
      ICmpInst* test = loop->getLatchCmpInst();
      if (test && any_of(loop->blocks(), synchronizes)) hide(test->getOperandUse(0));
    }
  }

private:
  void hide(Use& operand) {
    b_.SetInsertPoint(cast<Instruction>(operand.getUser()));
    operand.set(b_.CreateLShr(operand, b_.CreateZExtOrTrunc(zero_, operand->getType())));
  }

  /// The divergent integers that may overflow between one thread and the next.
  ValueSet find_wrapping() const {
    ValueSet wrapping;
    for (const Instruction& instruction : instructions(kernel_))
      if (isa<OverflowingBinaryOperator, TruncInst>(instruction) &&
          !instruction.hasNoSignedWrap() && divergent_.contains(&instruction))
        add_with_users(wrapping, instruction, keeps_steps);
    return wrapping;
  }

  /// The integers that may step evenly along the first axis, which the driver puts in its lanes.
  /// A narrow product ends that, as its operand gets hidden.
  ValueSet find_stepping() const {
    const auto still_steps = [](const User& user) {
      return (keeps_steps(user) || isa<SExtInst, ZExtInst>(user)) &&
             (is_wide(user) || !is_product(user));
    };
    ValueSet stepping;
    for (const Instruction& id : instructions(kernel_))
      if (is_thread_id(id) && match(id.getOperand(1), m_Zero()))
        add_with_users(stepping, id, still_steps);
    return stepping;
  }

  static bool is_wide(const Value& value) { return value.getType()->isIntegerTy(64); }
  static bool is_product(const Value& value) { return isa<MulOperator>(value); }

  static bool extends_sign_of(const Instruction& instruction, const ValueSet& values) {
    return ((isa<SExtInst>(instruction) && !is_marked_regular(instruction)) ||
            instruction.getOpcode() == Instruction::AShr) &&
           values.contains(instruction.getOperand(0));
  }

  static bool is_shift_of_narrow_product(Instruction& shift) {
    const auto is_narrow = [&](const Value* factor) {
      return ComputeMaxSignificantBits(factor, shift.getDataLayout()) <= 16;
    };
    Value *x = nullptr, *y = nullptr;
    return shift.getType()->isIntegerTy(64) &&
           match(&shift, m_Shr(m_Mul(m_Value(x), m_Value(y)), m_Value())) && is_narrow(x) &&
           is_narrow(y);
  }

  /// A choice between equal constants would be folded.
  Value* other_than(Value& value) {
    Type* type = value.getType();
    if (!isa<Constant>(value) || !(isa<UndefValue>(value) || cast<Constant>(value).isNullValue()))
      return Constant::getNullValue(type);
    return type->isPointerTy() ? b_.Insert(new IntToPtrInst(b_.getInt64(1), type))
                               : static_cast<Value*>(Constant::getAllOnesValue(type));
  }

  Value* false_in_each_trip(const Loop& loop) {
    BasicBlock* header = loop.getHeader();
    b_.SetInsertPoint(header->getFirstNonPHIIt());
    PHINode* zero = b_.CreatePHI(zero_->getType(), 2);
    Value* next = b_.CreateMul(zero, zero);
    for (BasicBlock* before : predecessors(header))
      zero->addIncoming(loop.contains(before) ? next : zero_, before);
    return b_.CreateIsNotNull(zero);
  }

  Function& kernel_;
  IRBuilder<> b_;
  const ValueSet divergent_;
  Instruction* const zero_;
};

} // namespace

void work_around_cpu_driver(Function& kernel) {
  Workarounds workarounds(kernel);
  workarounds.keep_opening_tests();
  workarounds.hide_narrow_multiples_of_ids();
  workarounds.hide_operands();
  workarounds.hide_trip_counts_around_barriers();
  workarounds.vary_invariant_conditions();
  workarounds.show_divergent_joins();
}

} // namespace cliffless::spirv
