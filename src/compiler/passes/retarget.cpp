// Kernels are compiled for the host at first. Every target's sizes and alignments are the host's,
// so the IR carries over as it is.
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"
#include "support/error.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A value of a type that the device lacks may still be moved, as its bits.
void refuse_missing_arithmetic(const Kernel& kernel) {
  const Target& target = kernel.target;
  if (target.has_fp64 && target.has_fp16) return;
  for (Function& function : kernel.module)
    for (const Instruction& instruction : instructions(function)) {
      const auto uses = [&](bool (Type::*is_it)() const) {
        const auto has_it = [&](const Value* value) {
          return (value->getType()->getScalarType()->*is_it)();
        };
        return has_it(&instruction) || any_of(instruction.operand_values(), has_it);
      };
      const bool computes =
          isa<UnaryOperator, BinaryOperator, CmpInst, CallInst, AtomicRMWInst>(instruction) ||
          (isa<CastInst>(instruction) && !isa<BitCastInst>(instruction));
      const bool lacks_double = computes && !target.has_fp64 && uses(&Type::isDoubleTy);
      if (!lacks_double && (!computes || target.has_fp16 || !uses(&Type::isHalfTy))) continue;
      const std::string line = source_line(instruction);
      throw Error(Error::Kind::unsupported,
                  (line.empty() ? "it" : line) +
                      (lacks_double ? " computes with double, and the device lacks aspect::fp64"
                                    : " computes with half, and the device lacks aspect::fp16"));
    }
}

} // namespace

void retarget(Kernel& kernel) {
  kernel.target.adapt(kernel);
  refuse_missing_arithmetic(kernel);
  Module& module = kernel.module;
  module.setTargetTriple(Triple(kernel.target.triple));
  if (kernel.target.machine) module.setDataLayout(kernel.target.machine->createDataLayout());
  for (Function& function : module) {
    function.setComdat(nullptr);
    commit_multiply_adds(function, kernel.target.has_fma);
  }
  for (auto [index, constant] : enumerate(module.globals())) {
    constant.setComdat(nullptr);
    constant.setSection("");
    constant.setName("constant_" + Twine(index)); // Some assemblers allow few characters.
  }
}

} // namespace cliffless
