// The header of SYCL 1.2.1, in which the API is also named `cl::sycl`.
#pragma once

#include <sycl/sycl.hpp>

namespace cl {
namespace sycl = ::sycl; // NOLINT(misc-unused-alias-decls)
} // namespace cl
