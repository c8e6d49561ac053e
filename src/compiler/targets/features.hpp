#pragma once

#include "compiler/interface/target_description.hpp"

#include <llvm/ADT/StringExtras.h>

namespace cliffless {

inline bool has_feature(const TargetDescription& target, llvm::StringRef feature) {
  return llvm::is_contained(llvm::split(target.features, ','), feature);
}

} // namespace cliffless
