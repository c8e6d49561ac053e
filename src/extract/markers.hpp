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

/// Functions have this annotation if a pragma forbids it.
inline constexpr std::string_view no_contract_annotation = "sycl::no_contract";

} // namespace cliffless::extract
