#pragma once

#include "devices/opencl/context.hpp"

namespace cliffless::opencl {

std::unique_ptr<Stream> create_stream(Context& context);

} // namespace cliffless::opencl
