#pragma once

#include <cliffless/export.hpp>
#include <sycl/detail/config.hpp>

#include <iosfwd>

CLIFFLESS_BEGIN_SYCL

/// NVIDIA GPUs have the name that existing programs use.
enum class backend { ext_cliffless_cpu, ext_oneapi_cuda };

CLIFFLESS_API std::ostream& operator<<(std::ostream& out, backend which);

CLIFFLESS_END_SYCL
