// Finds the same kernel in two passes over a file.
#pragma once

#include "frontend/plugin/ast/closure.hpp"

#include <map>
#include <optional>

namespace cliffless::plugin {

/// What is needed of a closure after its pass has ended.
struct KernelDescription {
  std::string exact_key;           ///< Its type, with each lambda known by its place in the source.
  std::string loose_key;           ///< Its type and names, with each lambda known by its scope.
  std::vector<std::string> layout; ///< Each scalar in it, and then its size, in words for people.
  /// The size and offset of each object and member that it points to, by a path such as "p[0].x".
  std::map<std::string, std::string> pointees;
};

KernelDescription describe_kernel(const Closure& closure);

/// For each of `kernels`, the index of its counterpart among `others`, if there is exactly one.
std::vector<std::optional<std::size_t>> match_kernels(llvm::ArrayRef<KernelDescription> kernels,
                                                      llvm::ArrayRef<KernelDescription> others);

} // namespace cliffless::plugin
