#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace cliffless {

enum class Steering : std::uint8_t {
  addresses_and_branches, ///< And divisions.
  anything,               ///< Also selects and the lengths of copies.
};

/// The integers and pointers that decide where a function goes, what it touches, or what it
/// divides by, as opposed to those that are only data.
llvm::SmallPtrSet<const llvm::Value*, 32> values_that_steer(llvm::Function& function,
                                                            Steering steering);

/// Whether the value is such a source, or is computed from one.
bool depends_on(const llvm::Value& value, llvm::function_ref<bool(const llvm::Value&)> is_source);

} // namespace cliffless
