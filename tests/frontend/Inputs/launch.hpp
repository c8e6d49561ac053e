// The least that makes a kernel of a function object: much cheaper to compile than sycl.hpp.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <cliffless/kernel_image.hpp>

template <typename Kernel> void run_item(const void* closure, void*) {
  (*static_cast<const Kernel*>(closure))();
}

extern "C" void submit(const cliffless::KernelImage* image, const void* closure);

// The front end knows this function by its name.
inline namespace cliffless_v1 {
namespace sycl::detail {
template <typename Kernel> cliffless::KernelImage* image_of(const Kernel*) {
  return __cliffless_kernel(&run_item<Kernel>, nullptr, nullptr, nullptr, 0, 0);
}
} // namespace sycl::detail
} // namespace cliffless_v1

template <typename Kernel> void launch(const Kernel& kernel) {
  submit(sycl::detail::image_of(&kernel), &kernel);
}
