#include "frontend/plugin/ast/consumers.hpp"
#include "frontend/plugin/ast/identifier_uses.hpp"
#include "frontend/plugin/ir/markers.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclGroup.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <llvm/Support/SaveAndRestore.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

/// Of `#pragma STDC FP_CONTRACT` and `#pragma clang fp contract`.
constexpr StringRef pragma_words[] = {"FP_CONTRACT", "contract"};

/// An expression counts for the function that evaluates it, as a default argument does.
class UncontractedFinder final : public DynamicRecursiveASTVisitor {
public:
  UncontractedFinder() { ShouldVisitImplicitCode = true; }

  bool TraverseDecl(Decl* declaration) override {
    auto* function = dyn_cast_or_null<FunctionDecl>(declaration);
    const llvm::SaveAndRestore enter(function_, function ? function : function_);
    return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitExpr(Expr* expression) override {
    if (!function_) return true;
    ASTContext& context = function_->getASTContext();
    if (expression->getFPFeaturesInEffect(context.getLangOpts()).getFPContractMode() ==
        LangOptions::FPM_Off) {
      function_->addAttr(
          AnnotateAttr::CreateImplicit(context, limited_contract_marker, nullptr, 0));
      function_ = nullptr;
    }
    return true;
  }

private:
  FunctionDecl* function_ = nullptr; ///< Null once it is annotated.
};

class ContractionAnnotator final : public ASTConsumer, public ASTMutationListener {
public:
  explicit ContractionAnnotator(Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  ASTMutationListener* GetASTMutationListener() override { return this; }

  /// Instances of templates come here too.
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl* declaration : group) search(declaration);
    return true;
  }

  void CompletedImplicitDefinition(const FunctionDecl* function) override {
    search(const_cast<FunctionDecl*>(function));
  }

  void HandleTranslationUnit(ASTContext&) override {
    if (preprocessor_.TUKind != TU_Prefix) return;
    for (const StringRef word : pragma_words) save_use_in_precompiled_header(preprocessor_, word);
  }

private:
  void search(Decl* declaration) {
    if (preprocessor_.getLangOpts().getDefaultFPContractMode() == LangOptions::FPM_Off) return;
    if (any_of(pragma_words, [&](StringRef word) { return is_used(preprocessor_, word); }))
      UncontractedFinder().TraverseDecl(declaration);
  }

  Preprocessor& preprocessor_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_contraction_annotator(Preprocessor& preprocessor) {
  return std::make_unique<ContractionAnnotator>(preprocessor);
}

} // namespace cliffless::plugin
