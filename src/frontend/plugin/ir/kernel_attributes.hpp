#pragma once

#include "frontend/plugin/ir/annotations.hpp"

#include <llvm/ADT/DenseMap.h>

#include <array>
#include <cstdint>
#include <optional>

namespace cliffless::plugin {

/// What a kernel's attributes require, and where its arguments are, as KernelImage holds it.
struct KernelAttributes {
  std::array<std::uint32_t, 3> work_group_size = {};
  std::uint32_t sub_group_size = 0;
  std::optional<std::uint64_t> aspects; ///< One bit for each that device_has lists.
  std::vector<std::uint32_t> arguments; ///< The offset and the size of each.
};

using AttributeMap = llvm::DenseMap<const llvm::Function*, KernelAttributes>;

/// Reports those that are wrong.
AttributeMap read_kernel_attributes(llvm::ArrayRef<Annotation> annotations);

} // namespace cliffless::plugin
