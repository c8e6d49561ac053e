// Whether a file tests the macros of a device, and so needs more than the host's pass.
#pragma once

#include "compiler/target_list.hpp"

#include <clang/Lex/Preprocessor.h>

namespace cliffless::plugin {

inline constexpr llvm::StringRef device_macro = "__SYCL_DEVICE_ONLY__";

/// Whether what has been read so far could differ on a device.
bool tests_device_macros(clang::Preprocessor& preprocessor);
/// Leaves that answer in the header that is being precompiled.
void precompile_device_macro_tests(clang::Preprocessor& preprocessor);
bool precompiled_header_tests_device_macros(clang::Preprocessor& preprocessor);

/// The targets whose macros could change the text that the device pass has read. No kernel is ever
/// built with them: a pass with another target's macros only shows what a kernel would lose.
std::vector<TargetMacros> other_targets_tested(clang::Preprocessor& preprocessor);

} // namespace cliffless::plugin
