// The built-in functions, for host code and kernels alike.
#pragma once

#include <sycl/builtins/common.hpp>
#include <sycl/builtins/geometric.hpp>
#include <sycl/builtins/integer.hpp>
#include <sycl/builtins/math.hpp>
#include <sycl/builtins/native.hpp>
#include <sycl/builtins/relational.hpp>
