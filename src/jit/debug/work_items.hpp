// Runs a kernel whose intrinsics are still calls, one work-item at a time and in order.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "devices/cpu/loader.hpp"

namespace cliffless::debug {

/// A RunFunction that runs the whole launch as its first tile. One launch runs at a time.
struct Runner {
  void operator()(const void* closure, const LaunchArguments* arguments, std::uint64_t first,
                  std::uint64_t end, void* local_memory, void* state) const;

  ItemFunction* item;
  std::size_t closure_size;
  std::uint32_t required_sub_group_size; ///< Zero: any.
};

/// The functions that such a kernel calls, by their names.
cpu::Symbols intrinsics();

} // namespace cliffless::debug
