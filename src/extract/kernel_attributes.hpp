#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include <array>
#include <cstdint>
#include <optional>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace cliffless::extract {

/// What a kernel's attributes require, as KernelImage holds it.
struct KernelAttributes {
  std::array<std::uint32_t, 3> work_group_size = {};
  std::uint32_t sub_group_size = 0;
  std::optional<std::uint64_t> aspects; ///< One bit for each that device_has lists.
};

using AttributeMap = llvm::DenseMap<const llvm::Function*, KernelAttributes>;

/// What take_kernel_attributes() leaves on functions in place of their annotations.
inline constexpr llvm::StringRef kernel_attributes_attribute = "cliffless-kernel-attributes",
                                 no_contract_pragma_attribute = "cliffless-no-contract-pragma";

/// Reads the front end's annotations, and reports those that are wrong. Removes them, as they would
/// keep the kernels alive in host code. Marks the functions that are SYCL_EXTERNAL.
AttributeMap take_kernel_attributes(llvm::Module& host);

} // namespace cliffless::extract
