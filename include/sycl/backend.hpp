#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

enum class backend { ext_cliffless };

CLIFFLESS_END_SYCL
