// Lets a program name and list its kernels before it launches them.
#pragma once

#include <cliffless/export.hpp>
#include <cliffless/kernel_image.hpp>

namespace cliffless {

/// What the runtime keeps of a kernel. It outlasts the kernel's library.
struct KernelRecord;

/// Makes a kernel known for as long as it lives.
class CLIFFLESS_API KernelRegistration {
public:
  /// `name` is an address that stands for the type that names the kernel.
  KernelRegistration(const KernelImage& image, const void* name);
  KernelRegistration(const KernelRegistration&) = delete;
  KernelRegistration& operator=(const KernelRegistration&) = delete;
  ~KernelRegistration();

private:
  const KernelRecord* record_;
};

/// The type may be incomplete.
template <typename Name> inline char kernel_name_tag = 0;

} // namespace cliffless
