#pragma once

#include "frontend/plugin/ir/kernel_attributes.hpp"

namespace cliffless::plugin {

/// Warns of each optional feature that a function with [[sycl::device_has]] uses and does not list.
void check_listed_aspects(llvm::Module& host, const AttributeMap& attributes);

} // namespace cliffless::plugin
