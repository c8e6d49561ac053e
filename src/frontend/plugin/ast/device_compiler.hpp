// Further passes over the file that Clang is compiling, in the same process and for the same
// triple, with the macros that DPC++ defines for a device.
#pragma once

#include "frontend/plugin/ast/device_macros.hpp"

#include <clang/Frontend/CompilerInstance.h>

#include <set>

namespace cliffless::plugin {

/// Tells the plug-in that it has been loaded into one of these passes.
inline constexpr llvm::StringRef device_pass_argument = "device-pass";

enum class Diagnostics : bool { hidden, shown };

class DeviceCompiler {
public:
  /// Must be made before the host's pass begins, to learn which warnings it prints.
  explicit DeviceCompiler(clang::CompilerInstance& host);

  /// Returns whether there was no error. A shown error also fails the host's compilation. The
  /// files that the pass reads join the host's dependencies.
  bool run(clang::FrontendAction& action, TargetMacros target, Diagnostics diagnostics) const;

  /// Whether the passes get the definitions of library_macros.hpp.
  bool configures_libraries = true;

  /// Only preprocesses, which is quick.
  bool finds_external_function() const;

private:
  clang::CompilerInstance& host_;
  std::shared_ptr<std::set<std::string>> printed_ = std::make_shared<std::set<std::string>>();
};

} // namespace cliffless::plugin
