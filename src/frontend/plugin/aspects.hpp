#pragma once

#include "frontend/plugin/kernel_attributes.hpp"

namespace cliffless::extract {

/// Warns of each optional feature that a function with [[sycl::device_has]] uses and does not list.
void check_listed_aspects(llvm::Module& host, const AttributeMap& attributes);

} // namespace cliffless::extract
