// The one list of targets. The plug-in uses their macros, and links nothing of the compiler.
#pragma once

#include "compiler/targets/amdgpu/macros.hpp"
#include "compiler/targets/nvptx/macros.hpp"

#include <memory>
#include <span>

namespace cliffless {

class Target;
struct TargetDescription;

std::unique_ptr<Target> create_target(const TargetDescription& description);

/// The definitions by which a program recognises a target. The first is a bare name.
using TargetMacros = std::span<const std::string_view>;

/// Kernels are compiled with these and run on every device, as those of DPC++'s default target do.
inline constexpr std::string_view generic_target_macros[] = {"__SPIR__", "__SPIR64__"};

/// Kernels cannot have these too: <cpuid.h> would hide a function from the host's code.
inline constexpr std::string_view spirv_macros[] = {"__SPIRV__", "__SPIRV64__"};

inline constexpr TargetMacros other_target_macros[] = {nvptx::macros, amdgpu::macros, spirv_macros};

/// So many headers test these that only a test in the main file calls for a device pass.
inline constexpr std::string_view widely_tested_macros[] = {nvptx::cuda_macro};

} // namespace cliffless
