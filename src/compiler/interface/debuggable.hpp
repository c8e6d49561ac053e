// Kernels for a debugger. Nothing here needs LLVM's headers. Both functions are thread-safe.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "compiler/interface/target_description.hpp"

#include <span>
#include <string_view>

namespace cliffless {

/// An ELF object with no optimisation, and all the debug information that the bitcode has. It takes
/// the bitcode of a KernelImage or of a DebugUnit, and keeps the names of its entry points. That of
/// a SYCL_EXTERNAL function's image becomes `cliffless.item`.
///
/// The intrinsics stay calls. So does a new one, `void* __cliffless_import(const KernelImage*)`,
/// which gives the code of one of `imports`. Only one work-group may run at a time.
std::string compile_for_debugger(std::string_view bitcode,
                                 std::span<const KernelImage* const> imports,
                                 const TargetDescription& target);

/// Makes a whole launch one tile. Takes the bitcode of a KernelImage.
LaunchPlan plan_for_debugger(std::string_view bitcode);

} // namespace cliffless
