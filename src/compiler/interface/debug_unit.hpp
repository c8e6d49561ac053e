// How the kernels of a file that is compiled with -g reach a debugger.
#pragma once

#include <cliffless/export.hpp>
#include <cliffless/kernel_image.hpp>

namespace cliffless {

/// A second copy of a file's kernels and SYCL_EXTERNAL functions, with their variables and types,
/// which they share. The plug-in writes this layout.
///
/// Its entry points are named as those of a KernelImage, and then by a dot and the index of their
/// image: `cliffless.item.0`. That of a SYCL_EXTERNAL function is its item.
struct DebugUnit {
  const char* bitcode;
  std::uint64_t bitcode_size;
  const KernelImage* const* images;
  std::uint64_t image_count;
  const KernelImage* const* imports;
  std::uint64_t import_count;
};

/// The plug-in has it called as the file's code is loaded. With CLIFFLESS_DEBUG=1 it compiles the
/// unit at once: a debugger moves a breakpoint whose line has no code yet to some later line.
CLIFFLESS_API void add_debug_unit(const DebugUnit& unit) noexcept;

inline constexpr const char* add_debug_unit_symbol =
    "_ZN9cliffless14add_debug_unitERKNS_9DebugUnitE";

} // namespace cliffless
