// Math functions on their way through the optimizer.
//
// LLVM folds the functions that it knows with the host's libm, which would make a result depend on
// the facts. So all but the exactly rounded ones travel as calls of `cliffless.math.NAME.TYPE`
// ("cliffless.math.atan.f32", "cliffless.math.pow.v8f64"), which are pure, speculatable and work
// lane by lane on values alone.
#pragma once

#include "compiler/targets/target.hpp"

#include <llvm/IR/Instructions.h>

namespace cliffless {

/// Rewrites calls of libm, of LLVM's math intrinsics and of the headers' `__cliffless_math_*`
/// functions into the form above, or into LLVM's intrinsics where those are exact. Runs first.
void canonicalize_math(llvm::Module& module);

bool is_math_function(const llvm::Function& function);
/// The NAME of a math function.
llvm::StringRef math_name(const llvm::Function& function);
bool is_math_call(const llvm::Instruction& instruction);

/// Declares the form of a math function that takes and returns vectors.
llvm::Function* widened_math_function(llvm::Function& scalar, unsigned lanes);

llvm::SmallVector<llvm::CallInst*> power_calls(llvm::Function& function);
/// Lets pow compute small whole and half exponents by products. Every variant must do this, once.
/// `note` is told of each call whose exponent is known to be such.
void expand_small_powers(llvm::Module& module, const Target& target,
                         llvm::function_ref<void(const llvm::Instruction&)> note = nullptr);

/// Replaces the calls that have an inline version on this target by its scalar code. Runs before
/// widening, so vector bodies and remainders compute the same bits.
void inline_math(llvm::Module& module, const Target& target);
/// Whether an instruction is from such code. An optimisation may lose that.
bool is_inline_math(const llvm::Instruction& instruction);

/// Replaces the calls that are left after widening by the target's library.
void lower_math(Kernel& kernel);

} // namespace cliffless
