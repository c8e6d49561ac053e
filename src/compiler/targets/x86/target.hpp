#pragma once

#include "compiler/targets/target.hpp"

namespace cliffless::x86 {

std::unique_ptr<Target> create_target(const TargetDescription& description);

} // namespace cliffless::x86
