// From PTX to a kernel on the GPU. Both functions need a Context::Current.
#pragma once

#include "devices/cuda/context.hpp"

namespace cliffless::cuda {

/// Turns PTX into a cubin.
std::string assemble(const Context& context, std::string ptx, const std::string& name);

std::unique_ptr<Executable> load(Context& context, const DeviceProperties& device,
                                 const CompiledKernel& assembled, const std::string& name);

} // namespace cliffless::cuda
