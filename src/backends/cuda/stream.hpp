#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"

namespace cliffless::cuda {

std::unique_ptr<Stream> create_stream(Context& context);

} // namespace cliffless::cuda
