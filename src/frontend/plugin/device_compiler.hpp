// Further passes over the file that Clang is compiling, in the same process and for the same
// triple, with the macros that DPC++ defines for a device.
#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace cliffless::extract {

inline constexpr llvm::StringRef device_macro = "__SYCL_DEVICE_ONLY__";

/// The definitions by which a program knows a target. The first is a bare name.
using TargetMacros = llvm::ArrayRef<llvm::StringRef>;

/// Kernels serve every device, as those of DPC++'s default target do.
inline constexpr llvm::StringRef our_target[] = {"__SPIR__", "__SPIR64__"};

/// Tells the plug-in that it has been loaded into one of these passes.
inline constexpr llvm::StringRef device_pass_argument = "device-pass";

/// Whether what has been read so far could differ on a device.
bool tests_device_macros(clang::Preprocessor& preprocessor);
/// Leaves that answer in the header that is being precompiled.
void precompile_device_macro_tests(clang::Preprocessor& preprocessor);
/// Those for which the text could differ from what the pass for our target has read. No kernel is
/// ever built for them. A pass for one only shows what a kernel would lose.
std::vector<TargetMacros> other_targets_tested(clang::Preprocessor& preprocessor);

enum class Diagnostics : bool { hidden, shown };

class DeviceCompiler {
public:
  /// Must be made before the host's pass begins, to learn which warnings it prints.
  explicit DeviceCompiler(clang::CompilerInstance& host);

  /// Returns whether there was no error. A shown error also fails the host's compilation. The
  /// files that the pass reads join the host's dependencies.
  bool run(clang::FrontendAction& action, TargetMacros target, Diagnostics diagnostics) const;

  /// Only preprocesses, which is quick.
  bool finds_external_function() const;

private:
  clang::CompilerInstance& host_;
  std::shared_ptr<std::set<std::string>> printed_ = std::make_shared<std::set<std::string>>();
};

} // namespace cliffless::extract
