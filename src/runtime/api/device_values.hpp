// What a kernel is given for each device: its device_globals, and the architecture.
#pragma once

#include "jit/constants.hpp"
#include "runtime/submission/queue.hpp"

#include <cliffless/kernel_variables.hpp>

namespace cliffless {

/// The variable's copy for the queue's device and context. The first call makes it, and waits until
/// it has the initial value. Thread-safe.
void* device_copy_of(const DeviceValue& variable, const Queue& queue);

/// The constants that the kernel needs on this queue, apart from those that a program sets.
ConstantValues device_values_of(const KernelImage& kernel, const Queue& queue);

} // namespace cliffless
