// What the front end leaves in the IR for the pass. With -save-temps they are separate processes.
#pragma once

#include <string_view>

namespace cliffless::extract {

/// A kernel attribute becomes an annotation with this prefix: "sycl::reqd_work_group_size".
inline constexpr std::string_view annotation_prefix = "sycl::";

/// An annotation's sizes are the elements of one vector, up to the last that has this value.
inline constexpr int end_of_sizes = -1;

/// Functions have this attribute if the command line forbids fusing multiply-adds.
inline constexpr std::string_view no_contract_attribute = "cliffless-no-contract";

/// They have this one if it, or a pragma, allows no more than what Clang has fused by itself.
inline constexpr std::string_view limited_contract_attribute = "cliffless-limited-contract";

/// Functions have this annotation if a pragma forbids fusing.
inline constexpr std::string_view no_contract_annotation = "sycl::no_contract";

/// What SYCL_EXTERNAL stands for.
inline constexpr std::string_view external_annotation = "sycl::external";

// The rest is for files that have a device pass.

/// A constant of the host's module, which holds the device's as bitcode.
inline constexpr std::string_view device_module_symbol = "__cliffless_device_module";

/// On the function that asks for a kernel's image, in both modules. The kernel's number follows.
inline constexpr std::string_view kernel_number_annotation = "sycl::kernel_number=";

/// On that function in the host's module, if the kernel does something only for another target.
inline constexpr std::string_view other_target_annotation = "sycl::other_target";

} // namespace cliffless::extract
