// A plug-in for clang-tidy, which keeps its checks out of system headers.
//
// clang-tidy reports nothing there, yet many checks walk the whole translation unit, or ask for a
// map of every node's parents. With LLVM's or GoogleTest's headers, that is most of its time.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

using namespace clang;

class ScopeLimiter : public ASTConsumer {
public:
  void HandleTranslationUnit(ASTContext& context) override {
    const SourceManager& sources = context.getSourceManager();
    std::vector<Decl*> ours;
    for (Decl* declaration : context.getTranslationUnitDecl()->decls()) {
      const SourceLocation location = declaration->getLocation();
      if (location.isValid() && !sources.isInSystemHeader(location)) ours.push_back(declaration);
    }
    context.setTraversalScope(ours);
  }
};

class OwnCodeOnly : public PluginASTAction {
public:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance&, StringRef) override {
    return std::make_unique<ScopeLimiter>();
  }
  bool ParseArgs(const CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<OwnCodeOnly> plugin("own-code-only", "Skips system headers");

} // namespace
