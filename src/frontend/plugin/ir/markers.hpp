// What the front end leaves in the IR for the pass. With -save-temps they are separate processes.
//
// A marker is a string attribute of a function. Where the front end cannot set one, it writes an
// annotation "marker" or "marker=value", which lower_annotations() turns into the attribute.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace cliffless::plugin {

/// A kernel attribute becomes an annotation with this prefix: "sycl::reqd_work_group_size".
inline constexpr llvm::StringRef annotation_prefix = "sycl::";

/// An annotation's sizes are the elements of one vector, up to the last that has this value.
inline constexpr int end_of_sizes = -1;

/// The function has kernel attributes.
inline constexpr llvm::StringRef has_attributes_marker = "sycl::has_attributes";

/// The command line forbids fusing multiply-adds.
inline constexpr llvm::StringRef no_contract_marker = "sycl::no_contract";

/// The command line, or a pragma, allows no more than what Clang has fused by itself.
inline constexpr llvm::StringRef limited_contract_marker = "sycl::limited_contract";

/// Its value is that of -fkernel-recursion-depth.
inline constexpr llvm::StringRef recursion_depth_marker = "sycl::recursion_depth";

/// What SYCL_EXTERNAL stands for.
inline constexpr llvm::StringRef external_marker = "sycl::external";

/// On the host's function that asks for a kernel's image. Its value is KernelImage::arguments, as
/// numbers between commas.
inline constexpr llvm::StringRef arguments_marker = "sycl::arguments";

// The rest is for files that have a device pass.

/// A constant of the host's module, which holds the device's as bitcode.
inline constexpr llvm::StringRef device_module_symbol = "__cliffless_device_module";

/// On the function that asks for a kernel's image, in both modules. Its value pairs the two.
inline constexpr llvm::StringRef kernel_number_marker = "sycl::kernel_number";

/// On that function in the host's module, if the kernel does something only for another target.
inline constexpr llvm::StringRef other_target_marker = "sycl::other_target";

} // namespace cliffless::plugin
