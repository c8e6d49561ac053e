#pragma once

#include "devices/cuda/context.hpp"
#include "devices/device.hpp"

namespace cliffless::cuda {

std::unique_ptr<Stream> create_stream(Context& context);

} // namespace cliffless::cuda
