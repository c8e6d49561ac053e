// How a kernel travels from the compiler to the runtime.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cliffless {

/// Where a base or a member of a kernel's function object lies in its closure.
struct KernelArgument {
  std::uint32_t offset, bytes;
};

/// One kernel, as the compiler plug-in embeds it in an object file. The plug-in writes this layout.
///
/// The bitcode holds what the kernel reaches, not yet optimised. Its entry points are named
/// `cliffless.item` and, with reductions, `cliffless.begin`, `cliffless.combine` and
/// `cliffless.finish`. Its module flags are `cliffless.state_size`, `cliffless.state_alignment`,
/// `cliffless.sub_group_size` (0: any) and `cliffless.contract` (0: never fuse a multiply-add).
struct KernelImage {
  const unsigned char* bitcode;
  std::uint64_t bitcode_size;
  std::uint64_t hash[2];            ///< Of the bitcode.
  const char* name;                 ///< For people: "fdtd.cpp:49".
  std::uint32_t work_group_size[3]; ///< Required, fastest dimension first. Zeros: any.
  std::uint32_t sub_group_size;     ///< Required. Zero: any.
  void* runtime_slot;               ///< Null at first. The runtime's own, accessed atomically.
  std::uint64_t aspects = 0;        ///< Required: bit n is the sycl::aspect whose value is n.
  /// An image for each SYCL_EXTERNAL function that the bitcode calls. It defines that function.
  const KernelImage* const* imports = nullptr;
  std::uint64_t import_count = 0;
  const char* title = "";   ///< For people: "Voltage", "lambda in main". It may be empty.
  const char* sources = ""; ///< The paths of the user's files in the bitcode, one on each line.
  /// The address of each sycl::specialization_id that the bitcode reads.
  const void* const* constants = nullptr;
  std::uint64_t constant_count = 0;
  /// So many of those, at the end, are instead the addresses of DeviceValues.
  std::uint64_t device_value_count = 0;
  /// The bases that are not empty, and then the members or the captures.
  const KernelArgument* arguments = nullptr;
  std::uint64_t argument_count = 0;
};

/// The size of a launch, fastest dimension first: the reverse of SYCL's order. Unused dimensions
/// are 1.
struct Geometry {
  std::uint64_t global[3] = {1, 1, 1};
  std::uint64_t local[3] = {0, 0, 0}; ///< Zeros unless the kernel has an nd_range.
  std::uint64_t local_bytes = 0;      ///< What the local accessors need in each work-group.
};

/// Runs one work-item. `state` holds the reductions' partial results, and is private to the caller.
using ItemFunction = void(const void* closure, void* state);
/// Sets a state to the reductions' identities.
using BeginFunction = void(const void* closure, void* state);
/// Folds one state into another.
using CombineFunction = void(const void* closure, void* into, const void* from);
/// Delivers the total to the reduction variables. Runs once, for an empty range too.
using FinishFunction = void(const void* closure, const void* total);

} // namespace cliffless

/// The plug-in replaces each call by the address of the kernel's image. Every argument must be a
/// constant at the call, even at -O0. A kernel without reductions passes nulls and zeros.
extern "C" cliffless::KernelImage*
__cliffless_kernel(cliffless::ItemFunction* item, cliffless::BeginFunction* begin,
                   cliffless::CombineFunction* combine, cliffless::FinishFunction* finish,
                   std::size_t state_size, std::size_t state_alignment) noexcept;
