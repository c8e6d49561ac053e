#pragma once

#include <clang/AST/ASTConsumer.h>

#include <memory>

namespace clang {
class CompilerInstance;
}

namespace cliffless::extract {

/// Checks the kernels' closures at the end of a file. If that has tested __SYCL_DEVICE_ONLY__ or a
/// target's macro, compiles it again with them, and leaves the result for take_device_module().
/// Must come before code generation.
std::unique_ptr<clang::ASTConsumer> make_device_pass(clang::CompilerInstance& host);

} // namespace cliffless::extract
