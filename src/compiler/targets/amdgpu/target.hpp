#pragma once

#include "compiler/targets/target.hpp"

namespace cliffless::amdgpu {

std::unique_ptr<Target> create_target(const TargetDescription& description);

} // namespace cliffless::amdgpu
