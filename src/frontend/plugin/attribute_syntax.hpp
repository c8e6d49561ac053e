#pragma once

#include <clang/AST/ASTConsumer.h>

#include <memory>

namespace clang {
class Preprocessor;
}

namespace cliffless::extract {

/// Makes Clang read SYCL's kernel attributes as annotations. The consumer completes that, and must
/// come before code generation.
std::unique_ptr<clang::ASTConsumer> accept_kernel_attributes(clang::Preprocessor& preprocessor);

} // namespace cliffless::extract
