// What the plug-in adds to Clang's front end. Each must come before code generation.
#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>

namespace cliffless::plugin {

/// Makes Clang read SYCL's kernel attributes as annotations. The consumer completes that.
std::unique_ptr<clang::ASTConsumer> accept_kernel_attributes(clang::Preprocessor& preprocessor);

/// Annotates each function in which a pragma switches contraction off. Its IR does not tell: by
/// default Clang too leaves a product and a sum apart if they are in different statements.
std::unique_ptr<clang::ASTConsumer> make_contraction_annotator(clang::Preprocessor& preprocessor);

/// Checks the kernels' closures at the end of a file. If that has tested __SYCL_DEVICE_ONLY__ or a
/// target's macro, compiles it again with them, and embeds that IR under device_module_symbol.
std::unique_ptr<clang::ASTConsumer> make_device_pass(clang::CompilerInstance& host);

} // namespace cliffless::plugin
