// What the stages of math.hpp share.
#pragma once

#include "compiler/builtins/math_functions.hpp"

#include <llvm/IR/IRBuilder.h>

#include <vector>

namespace cliffless {

using Values = llvm::ArrayRef<llvm::Value*>;

/// Calls `cliffless.math.NAME.TYPE`. All operands have that type.
llvm::Value* call_math(llvm::IRBuilderBase& builder, std::string_view name, Values operands);

/// Calls a function of values alone, which it declares if need be. An intrinsic's name will do.
llvm::Value* call_pure(llvm::IRBuilderBase& builder, llvm::StringRef symbol, Values operands);

/// Emits a call's replacement in front of it, or returns null to keep the call.
using MathRewrite =
    llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, const MathFunction&, Values)>;

/// Offers `rewrite` each call of a math function that the module has now.
void rewrite_math_calls(llvm::Module& module, MathRewrite rewrite);

/// Applies `scalar` to scalars, or to each lane of vectors.
llvm::Value* for_each_lane(llvm::IRBuilderBase& builder, Values operands,
                           llvm::function_ref<llvm::Value*(Values)> scalar);

/// Defines the module's declarations from a library, reading only the bodies that it needs.
/// Returns the new functions, which are internal. `name` is for errors.
std::vector<llvm::Function*> link_math_library(llvm::Module& module, std::string_view bitcode,
                                               std::string_view name);

/// Turns the native_* functions into full ones, for targets that have nothing quicker.
void expand_native_math(llvm::Module& module);

} // namespace cliffless
