// How an OpenCL device calls the SPIR-V kernel `cliffless_run`. launch_plan.hpp has the rest.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "support/arithmetic.hpp"

namespace cliffless::opencl_abi {

enum Parameter : unsigned {
  closure,      ///< By value, or a pointer if LaunchPlan::closure_by_address.
  launch,       ///< The LaunchArguments, by value.
  local_memory, ///< Geometry::local_bytes.
  failure_flag, ///< Points to a 32-bit integer, which a work-item sets before it gives up.
};

/// The size of a parameter that holds so many bytes by value.
constexpr std::uint64_t passed_bytes(std::uint64_t bytes) {
  return round_up(bytes == 0 ? 1 : bytes, 16);
}

/// Of all parameters, if the closure is passed by value.
constexpr std::uint64_t parameter_bytes(std::uint64_t closure_size) {
  return passed_bytes(closure_size) + passed_bytes(sizeof(LaunchArguments)) + 2 * sizeof(void*);
}

/// Among the target's features if the device is a CPU, whose driver runs threads in vector lanes.
inline constexpr char vectorizing_driver[] = "+vectorizing-driver";

/// In work-groups. With 1024 work-items in each, no global size passes 2^31.
inline constexpr std::array<std::uint64_t, 3> largest_grid = {1 << 21, 1 << 21, 1 << 21};

} // namespace cliffless::opencl_abi
