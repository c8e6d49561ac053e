#pragma once

#include <oneapi/math/blas.hpp>
