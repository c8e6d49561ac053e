// A CUDA driver without a GPU.
#pragma once

#include "devices/cuda/driver.hpp"
#include "mock_gpu.hpp"

namespace cliffless::test {

gpu::ContextHandle& current_mock_context();

} // namespace cliffless::test
