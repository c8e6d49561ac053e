#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// Adds the functions that a checked kernel calls. It must come after the last inlining, since a
/// large kernel has thousands of those calls.
void link_checks(Kernel& kernel);

} // namespace cliffless
