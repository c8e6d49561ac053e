#pragma once

#include "frontend/plugin/ir/clone_kernel.hpp"

namespace cliffless::plugin {

/// Makes loops of the functions that call themselves or each other. It leaves them alone if
/// inlining will end their recursion. Recursion through a pointer also remains.
void remove_recursion(KernelModule& kernel);

} // namespace cliffless::plugin
