// The front end's annotations, once they are in the IR.
#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <string>
#include <vector>

namespace cliffless::plugin {

/// A kernel attribute as the program wrote it.
struct Annotation {
  llvm::Function* function;
  std::string name;
  /// One that is no integer reads as -1, which no attribute accepts. A huge one saturates.
  std::vector<std::int64_t> arguments;
};

/// Removes our annotations, as they would keep the kernels alive in host code. Returns those of
/// kernel attributes, and turns the others into markers.
std::vector<Annotation> lower_annotations(llvm::Module& module);

} // namespace cliffless::plugin
