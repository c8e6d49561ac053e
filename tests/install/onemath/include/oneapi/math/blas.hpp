// Stands in for oneMath's BLAS, with its namespaces.
#pragma once

#include <sycl/queue.hpp>

namespace oneapi::math::blas {

namespace column_major {
inline sycl::event scal(sycl::queue& queue, std::size_t count, float factor, float* values) {
  return queue.parallel_for(count, [=](std::size_t i) { values[i] *= factor; });
}
} // namespace column_major

namespace row_major {
sycl::event scal(sycl::queue& queue, std::size_t count, float factor, float* values) = delete;
} // namespace row_major

} // namespace oneapi::math::blas
