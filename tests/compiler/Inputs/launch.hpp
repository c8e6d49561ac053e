// The least that makes a kernel of a function object: much cheaper to compile than sycl.hpp.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <cliffless/kernel_image.hpp>

template <typename Kernel> void run_item(const void* closure, void*) {
  (*static_cast<const Kernel*>(closure))();
}

extern "C" void submit(const cliffless::KernelImage* image, const void* closure);

template <typename Kernel> void launch(const Kernel& kernel) {
  submit(__cliffless_kernel(&run_item<Kernel>, nullptr, nullptr, nullptr, 0, 0), &kernel);
}
