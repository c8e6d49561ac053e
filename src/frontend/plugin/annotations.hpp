// The front end's annotations, once they are in the IR.
#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <string>
#include <vector>

namespace cliffless::extract {

/// What take_annotations() leaves on functions. The value of the last is a number.
inline constexpr llvm::StringRef kernel_attributes_attribute = "cliffless-kernel-attributes",
                                 other_target_attribute = "cliffless-other-target",
                                 kernel_number_attribute = "cliffless-kernel-number";

/// A kernel attribute as the program wrote it.
struct Annotation {
  llvm::Function* function;
  std::string name;
  /// One that is no integer reads as -1, which no attribute accepts. A huge one saturates.
  std::vector<std::int64_t> arguments;
};

/// Removes our annotations, as they would keep the kernels alive in host code. Returns those of
/// kernel attributes, and turns the others into attributes of their functions.
std::vector<Annotation> take_annotations(llvm::Module& module);

} // namespace cliffless::extract
