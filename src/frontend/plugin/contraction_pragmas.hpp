#pragma once

#include <clang/AST/ASTConsumer.h>

#include <memory>

namespace clang {
class Preprocessor;
}

namespace cliffless::extract {

/// Annotates each function in which a pragma switches contraction off. Its IR does not tell: by
/// default Clang too leaves a product and a sum apart if they are in different statements.
std::unique_ptr<clang::ASTConsumer> make_contraction_annotator(clang::Preprocessor& preprocessor);

} // namespace cliffless::extract
