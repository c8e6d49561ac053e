// How the values of specialisation constants reach a kernel.
#pragma once

#include <cstddef>
#include <memory>

namespace cliffless {

/// What a program has set a constant to.
struct ConstantValue {
  std::shared_ptr<const void> object;
  std::size_t size = 0;
  bool is_passed = false; ///< It is to reach the kernel as a capture does, and not as a literal.
};

} // namespace cliffless

/// For kernels. `id` must be the address of a sycl::specialization_id, even at -O0. Returns the
/// kernel's own copy of it, which holds the launch's value.
extern "C" const void* __cliffless_constant(const void* id) noexcept;
