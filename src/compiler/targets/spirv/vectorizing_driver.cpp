// Shapes a kernel for a driver that runs its threads in the lanes of a CPU's vectors.
//
//   p + zext nneg (group << 8 | thread) * 4     =>     &((int*)p)[global_id]
//
// Such a driver gathers and scatters unless it sees how far apart the addresses of neighbouring
// threads are, and SPIR-V cannot carry LLVM's flags. So each step replaces a value by an equal one
// that needs none. The driver's shuffles move one lane at a time, so ours go through local memory.
#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::spirv {
namespace {

bool is_multiple(Value* product, std::uint64_t factor, Value*& of) {
  return match(product, m_Mul(m_Value(of), m_SpecificInt(factor))) ||
         (isPowerOf2_64(factor) &&
          match(product, m_Shl(m_Value(of), m_SpecificInt(Log2_64(factor)))));
}

/// Moves a sign extension inward, past the operations that cannot overflow.
Value* extended(IRBuilderBase& b, Value* value, Type* type, unsigned depth = 0) {
  constexpr unsigned deepest = 6;
  const auto* step = dyn_cast<OverflowingBinaryOperator>(value);
  if (!step || !step->hasNoSignedWrap() || depth == deepest) return b.CreateSExt(value, type);
  Value* left = extended(b, step->getOperand(0), type, depth + 1);
  Value* right = extended(b, step->getOperand(1), type, depth + 1);
  return b.Insert(
      BinaryOperator::CreateNSW(Instruction::BinaryOps(step->getOpcode()), left, right));
}

void show_adjacent_addresses(Function& kernel) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel))
    for (Instruction& instruction : make_early_inc_range(*block)) {
      IRBuilder<> b(&instruction);
      Value *x = nullptr, *y = nullptr, *replacement = nullptr;
      if (match(&instruction, m_DisjointOr(m_Value(x), m_Value(y))) &&
          !x->getType()->isIntegerTy(1))
        replacement = b.CreateNSWAdd(x, y);
      else if (match(&instruction, m_SExtLike(m_Value(x))))
        replacement = extended(b, x, instruction.getType());
      else
        continue;
      if (auto* extension = dyn_cast<SExtInst>(replacement);
          extension && (isa<ZExtInst>(instruction) || is_marked_regular(instruction)))
        mark_regular(*extension);
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
}

void count_in_elements(Function& kernel) {
  for (Instruction& instruction : instructions(kernel))
    if (auto* step = dyn_cast<GetElementPtrInst>(&instruction))
      for (const unsigned bytes : {2, 4, 8})
        if (Value* index = nullptr; is_multiple(step->getOperand(1), bytes, index)) {
          Type* element = Type::getIntNTy(kernel.getContext(), 8 * bytes);
          step->setOperand(1, index);
          step->setSourceElementType(element);
          step->setResultElementType(element);
          step->setNoWrapFlags(GEPNoWrapFlags::none());
          break;
        }
}

/// A kernel with sub-groups has flat blocks, so a sub-group is an aligned run of the first id.
void shuffle_through_local_memory(Function& kernel, const TargetDescription& target) {
  Module& module = *kernel.getParent();
  const std::uint64_t lanes = module_flag(module, "cliffless.sub_group_size", 1);
  GlobalVariable* words = nullptr;
  for (Instruction& shuffle : make_early_inc_range(instructions(kernel))) {
    if (group_operation(shuffle) != GroupOperation::shuffle) continue;
    IRBuilder<> b(&shuffle);
    if (!words) {
      Type* type = ArrayType::get(b.getInt32Ty(), alignTo(target.most_threads, lanes));
      words = new GlobalVariable(module, type, false, GlobalValue::InternalLinkage,
                                 UndefValue::get(type), "shuffled", nullptr,
                                 GlobalValue::NotThreadLocal, local_space);
    }
    const auto word_of = [&](Value* thread) {
      return b.CreateInBoundsPtrAdd(words, b.CreateShl(b.CreateSExt(thread, b.getInt64Ty()), 2));
    };
    const auto barrier = [&] {
      b.CreateCall(module.getOrInsertFunction("__cliffless_sub_group_barrier", b.getVoidTy()))
          ->setMetadata(local_barrier_mark, MDNode::get(b.getContext(), {}));
    };
    Value* own = read_built_in(b, BuiltIn::LocalInvocationId, 0);
    b.CreateStore(shuffle.getOperand(0), word_of(own));
    barrier();
    Value* source =
        b.CreateOr(b.CreateAnd(own, Word(-lanes)), b.CreateAnd(shuffle.getOperand(1), lanes - 1));
    shuffle.replaceAllUsesWith(b.CreateLoad(shuffle.getType(), word_of(source)));
    barrier();
    shuffle.eraseFromParent();
  }
}

void use_global_id(Function& kernel) {
  const MDNode* sizes = kernel.getMetadata(block_size_mark);
  if (!sizes) return;
  const std::uint64_t size = mdconst::extract<ConstantInt>(sizes->getOperand(0))->getZExtValue();
  const auto reads = [](Value* value, BuiltIn variable) {
    match(value, m_SExt(m_Value(value)));
    return built_in_read_by(*value) == variable &&
           match(cast<User>(value)->getOperand(1), m_Zero());
  };
  const auto is_global_id = [&](Value* start, Value* thread) {
    Value* group = nullptr;
    return is_multiple(start, size, group) && reads(group, BuiltIn::WorkgroupId) &&
           reads(thread, BuiltIn::LocalInvocationId);
  };
  for (Instruction& sum : instructions(kernel)) {
    Value *x = nullptr, *y = nullptr;
    if (!match(&sum, m_Add(m_Value(x), m_Value(y))) || !(is_global_id(x, y) || is_global_id(y, x)))
      continue;
    IRBuilder<> b(&sum);
    sum.replaceAllUsesWith(
        b.CreateSExt(read_built_in(b, BuiltIn::GlobalInvocationId, 0), sum.getType()));
  }
}

} // namespace

void shape_for_vectorizing_driver(Function& kernel, const TargetDescription& target) {
  show_adjacent_addresses(kernel);
  use_global_id(kernel);
  shuffle_through_local_memory(kernel, target);
  count_in_elements(kernel);
  run_passes(kernel, "dce", nullptr);
}

} // namespace cliffless::spirv
