// NVIDIA's assembler (13.0 at least) computes an approximate instruction itself if it finds that
// the argument is constant, and gets other bits than the GPU does. So exp(x) would differ between
// variants that know x and those that do not. An argument that may turn out constant, also in one
// round of a loop that the assembler unrolls, is therefore combined with a zero that it cannot see:
//
//   ex2.approx(0.3)   -->   ex2.approx(0.3 ^ load(unknown_zero))
//
// That changes no value, and arguments that come from the kernel's floats cost nothing. Integers
// are never trusted: they cancel, as j - i does in a loop from i, and a branch may have compared
// them.
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

bool is_approximation(const CallInst& call) {
  const Value* callee = call.getCalledOperand();
  if (const auto* assembly = dyn_cast<InlineAsm>(callee))
    return StringRef(assembly->getAsmString()).contains(".approx");
  return callee->getName().starts_with("llvm.nvvm.") && callee->getName().contains(".approx");
}

/// The values that are constant on some path, or in some round of a loop.
class PossibleConstants {
public:
  explicit PossibleConstants(Function& function) {
    for (const Instruction& instruction : instructions(function)) visit(instruction);
    for (std::size_t next = 0; next < found_.size();) // It grows meanwhile.
      for (const User* user : found_[next++]->users()) visit(*cast<Instruction>(user));
  }

  bool contains(const Value* value) const {
    // The assembler looks into the functions that a kernel calls.
    if (const auto* parameter = dyn_cast<Argument>(value))
      return parameter->getParent()->getCallingConv() != CallingConv::PTX_Kernel;
    return isa<Constant>(value) || found_.contains(value);
  }

private:
  void visit(const Instruction& instruction) {
    if (may_be_constant(instruction)) found_.insert(&instruction);
  }

  bool may_be_constant(const Instruction& instruction) const {
    const auto is_possible = [&](const Value* value) { return contains(value); };
    if (isa<AllocaInst>(instruction)) return true; // And so are the loads from it.
    if (isa<SIToFPInst, UIToFPInst>(instruction)) return true;
    if (const auto* load = dyn_cast<LoadInst>(&instruction))
      return found_.contains(load->getPointerOperand());
    if (isa<PHINode>(instruction)) return any_of(instruction.operands(), is_possible);
    // Vectors and structs are taken apart later, so one element is enough.
    if (isa<InsertElementInst, InsertValueInst, ShuffleVectorInst>(instruction))
      return any_of(seq(2), [&](int index) {
        const Value* part = instruction.getOperand(index);
        return !isa<UndefValue>(part) && contains(part);
      });
    if (const auto* choice = dyn_cast<SelectInst>(&instruction);
        choice && contains(choice->getCondition()))
      return contains(choice->getTrueValue()) || contains(choice->getFalseValue());
    if (const auto* call = dyn_cast<CallInst>(&instruction)) {
      if (call->getIntrinsicID() == Intrinsic::nvvm_shfl_sync_idx_i32)
        return contains(call->getArgOperand(1));
      return !call->arg_empty() && !is_approximation(*call) && all_of(call->args(), is_possible);
    }
    // One operand can decide these, as a counter that starts at zero does.
    if (instruction.getOpcode() == Instruction::Mul || instruction.isBitwiseLogicOp() ||
        instruction.isShift())
      if (any_of(instruction.operands(), [&](Value* value) { return found_.contains(value); }))
        return true;
    return all_of(instruction.operands(), is_possible);
  }

  SetVector<const Value*> found_;
};

GlobalVariable& unknown_zero(Module& module) {
  constexpr StringLiteral name = "unknown_zero";
  if (GlobalVariable* known = module.getGlobalVariable(name)) return *known;
  Type* type = Type::getInt64Ty(module.getContext());
  return *new GlobalVariable(module, type, /*isConstant=*/false, GlobalValue::ExternalLinkage,
                             Constant::getNullValue(type), name, nullptr,
                             GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_CONST,
                             /*isExternallyInitialized=*/true);
}

} // namespace

void hide_constants_from_approximations(Function& function) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction); call && is_approximation(*call))
      calls.push_back(call);
  if (calls.empty()) return;

  const PossibleConstants constants(function);
  for (CallInst* call : calls) {
    // Of a division, only the divisor's reciprocal is approximate.
    Use& argument = call->getArgOperandUse(call->arg_size() - 1);
    if (!constants.contains(argument)) continue;
    IRBuilder builder(call);
    Type* bits = builder.getIntNTy(argument->getType()->getPrimitiveSizeInBits());
    Value* zero = builder.CreateLoad(bits, &unknown_zero(*function.getParent()));
    argument.set(builder.CreateBitCast(
        builder.CreateXor(builder.CreateBitCast(argument, bits), zero), argument->getType()));
  }
}

} // namespace cliffless::nvptx
