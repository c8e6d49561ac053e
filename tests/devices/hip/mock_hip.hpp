// A HIP runtime without a GPU. It refuses what ROCm 6.3 refuses, and ends the process where that
// would crash. MOCK_HIP_ARCH names the chip. Kernels are loaded and checked, but do not run.
#pragma once

#include "../mock_gpu.hpp"
#include "compiler/interface/amdgpu_abi.hpp"

namespace cliffless::test {

/// Ways in which versions of ROCm and of Linux fail shared memory.
enum class HipDefect : std::uint8_t {
  none,
  no_virtual_memory,
  ignores_wished_addresses,
  map_fails_silently,
  maps_on_the_host_too,
  page_tables_stay_stale,
  copies_small_sizes_on_the_host,
  never_frees_physical_memory,
  registers_at_other_addresses,
};

struct MockHip {
  std::string architecture = "gfx906:sramecc+:xnack-";
  HipDefect defect = HipDefect::none;

  std::size_t uploaded_bytes = 0, downloaded_bytes = 0;
  std::size_t reservations = 0, physical_handles = 0; ///< Those that are live.
  std::optional<amdgpu_abi::Output> output;           ///< Of the latest kernel that has one.
};

MockHip& mock_hip();

} // namespace cliffless::test
