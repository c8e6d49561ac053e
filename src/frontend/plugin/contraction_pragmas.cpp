#include "frontend/plugin/contraction_pragmas.hpp"

#include "frontend/plugin/markers.hpp"
#include "frontend/plugin/mentions.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclGroup.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <llvm/Support/SaveAndRestore.h>

namespace cliffless::extract {
namespace {

using namespace clang;

/// Of `#pragma STDC FP_CONTRACT` and `#pragma clang fp contract`.
constexpr StringRef pragma_words[] = {"FP_CONTRACT", "contract"};

/// An expression counts for the function that evaluates it, as a default argument does.
class Search final : public DynamicRecursiveASTVisitor {
public:
  Search() { ShouldVisitImplicitCode = true; }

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
      function_->addAttr(AnnotateAttr::CreateImplicit(context, no_contract_annotation, nullptr, 0));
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
    for (const StringRef word : pragma_words) precompile_mention(preprocessor_, word);
  }

private:
  void search(Decl* declaration) {
    if (preprocessor_.getLangOpts().getDefaultFPContractMode() == LangOptions::FPM_Off) return;
    if (any_of(pragma_words, [&](StringRef word) { return is_mentioned(preprocessor_, word); }))
      Search().TraverseDecl(declaration);
  }

  Preprocessor& preprocessor_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_contraction_annotator(Preprocessor& preprocessor) {
  return std::make_unique<ContractionAnnotator>(preprocessor);
}

} // namespace cliffless::extract
