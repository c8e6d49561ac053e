// Each attribute ends up as an annotation on the kernel's operator(), which Clang instantiates with
// its template and emits into the IR. Clang lets a plug-in handle attributes on declarations, but
// after a lambda's parameters an attribute belongs to the type. There we borrow the handling of
// `annotate_type`, whose first argument is a string:
//
//   [](item<1>) [[sycl::reqd_work_group_size(N)]] {}                          as written
//   [](item<1>) [[sycl::annotate("sycl::reqd_work_group_size", N)]] {}        AttributeRewriter
//   [] [[clang::annotate("sycl::reqd_work_group_size", N)]] (item<1>) {}      AnnotationMover
#include "frontend/plugin/ast/consumers.hpp"
#include "frontend/plugin/ir/markers.hpp"

#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/Attr.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

struct KernelAttribute {
  const char* name;
  const char* arguments; ///< What its macro passes to the annotation, after the name.
};

/// Sizes go into a vector, because as an argument of its own the name of a local constant would
/// need a capture. Its elements hold any signed or unsigned size. The last size is followed by
/// end_of_sizes.
constexpr const char* sizes =
    ", __extension__(__int128 __attribute__((vector_size(128)))){__VA_ARGS__, -1}";
static_assert(end_of_sizes == -1);

constexpr KernelAttribute kernel_attributes[] = {
    {"reqd_work_group_size", sizes}, {"reqd_sub_group_size", sizes},
    {"work_group_size_hint", sizes}, {"device_has", " __VA_OPT__(,) __VA_ARGS__"},
    {"vec_type_hint", ""},
};
constexpr const char* scopes[] = {"sycl", "intel", "cl"};
/// The parser allows pack expansions only in attributes whose names it knows.
constexpr const char* rewritten_name = "annotate";

/// Makes the attributes' names macros, but only inside a [[...]] that names one of our scopes.
/// Tokens cannot be edited directly, as the parser may hold copies for backtracking.
class AttributeRewriter {
public:
  explicit AttributeRewriter(Preprocessor& preprocessor) : preprocessor_(preprocessor) {
    std::string text = "# 1 \"<built-in>\" 3\n";
    for (const auto& [name, arguments] : kernel_attributes)
      text += "#define " + hidden_name(name) + "(...) " + rewritten_name + "(\"" +
              annotation_prefix.str() + name + '"' + arguments + ")\n";
    preprocessor.setPredefines(text + preprocessor.getPredefines());
  }

  void operator()(const Token& token) {
    if (token.is(tok::l_square)) {
      if (depth_ > 0)
        ++depth_;
      else if (follows_bracket_)
        depth_ = 2;
    } else if (depth_ > 0 && token.is(tok::r_square)) {
      if (--depth_ == 0) restore_names();
    } else if (depth_ > 0 && replaced_.empty() && token.is(tok::identifier) &&
               llvm::is_contained(scopes, token.getIdentifierInfo()->getName())) {
      define_names(token.getLocation());
    }
    follows_bracket_ = token.is(tok::l_square);
  }

private:
  static std::string hidden_name(const char* name) { return std::string("__cliffless_") + name; }

  void define_names(SourceLocation location) {
    for (const KernelAttribute& attribute : kernel_attributes) {
      IdentifierInfo* name = preprocessor_.getIdentifierInfo(attribute.name);
      MacroInfo* macro =
          preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(hidden_name(attribute.name)));
      if (!macro || name->hasMacroDefinition()) continue;
      preprocessor_.appendDefMacroDirective(name, macro, location);
      replaced_.emplace_back(name, location);
    }
  }

  void restore_names() {
    for (const auto& [name, location] : replaced_)
      preprocessor_.appendMacroDirective(name, new (preprocessor_.getPreprocessorAllocator())
                                                   UndefMacroDirective(location));
    replaced_.clear();
  }

  Preprocessor& preprocessor_;
  std::vector<std::pair<IdentifierInfo*, SourceLocation>> replaced_;
  int depth_ = 0; ///< Of square brackets, counted from the start of an attribute.
  bool follows_bracket_ = false;
};

template <typename Source> Attr* as_annotation(ASTContext& context, const Source& source) {
  return AnnotateAttr::Create(context, source.getAnnotation(), source.args_begin(),
                              source.args_size(), source.getRange());
}

/// The rewritten attribute. On a type Clang takes it for `annotate_type`.
class RewrittenAttribute : public ParsedAttrInfo {
public:
  RewrittenAttribute() : ParsedAttrInfo(AttributeCommonInfo::AT_AnnotateType) {
    HasCustomParsing = true;
    AcceptsExprPack = true;
    add_spellings(rewritten_name);
    // For __has_cpp_attribute.
    for (const KernelAttribute& attribute : kernel_attributes) add_spellings(attribute.name);
    Spellings = spellings_;
  }

  AttrHandling handleDeclAttribute(Sema& sema, Decl* decl,
                                   const ParsedAttr& parsed) const override {
    if (!parsed.checkAtLeastNumArgs(sema, 1)) return AttributeNotApplied;
    if (!isa<FunctionDecl>(decl)) {
      sema.Diag(parsed.getLoc(), sema.getDiagnostics().getCustomDiagID(
                                     DiagnosticsEngine::Error,
                                     "a SYCL kernel attribute applies only to a function"));
      return AttributeNotApplied;
    }
    Attr* annotation = sema.CreateAnnotationAttr(parsed);
    if (!annotation) return AttributeNotApplied;
    decl->addAttr(as_annotation(decl->getASTContext(), *cast<AnnotateAttr>(annotation)));
    return AttributeApplied;
  }

private:
  void add_spellings(const std::string& name) {
    const auto add = [&](std::string spelling) {
      spellings_.push_back(
          {ParsedAttr::AS_CXX11, names_.emplace_back(std::move(spelling)).c_str()});
    };
    // The parser looks a plug-in's attribute up without its scope.
    add(name);
    for (const char* scope : scopes) add((Twine(scope) + "::" + name).str());
  }

  std::list<std::string> names_;
  std::vector<Spelling> spellings_;
};

/// Copies our annotations from the type of each member function to its declaration, as soon as the
/// class or lambda is complete, and so before anything is instantiated from it.
class AnnotationMover : public ASTConsumer, public ASTMutationListener {
public:
  ASTMutationListener* GetASTMutationListener() override { return this; }

  void CompletedTagDefinition(const TagDecl* tag) override {
    for (Decl* member : tag->decls()) {
      FunctionDecl* function = member->getAsFunction();
      if (function && function->getTypeSourceInfo()) move_annotations(*function);
    }
  }

private:
  /// An instance has its pattern's annotations already, while its type still has the pattern's own,
  /// whose arguments are dependent.
  static bool has(const FunctionDecl& function, const Attr& annotation) {
    return llvm::any_of(function.specific_attrs<AnnotateAttr>(), [&](const Attr* own) {
      return own->getLocation() == annotation.getLocation();
    });
  }

  static void move_annotations(FunctionDecl& function) {
    TypeLoc type = function.getTypeSourceInfo()->getTypeLoc();
    while (const auto attributed = type.getAsAdjusted<AttributedTypeLoc>()) {
      const auto* annotation = dyn_cast_or_null<AnnotateTypeAttr>(attributed.getAttr());
      if (annotation && annotation->getAnnotation().starts_with(annotation_prefix) &&
          !has(function, *annotation))
        function.addAttr(as_annotation(function.getASTContext(), *annotation));
      type = attributed.getModifiedLoc();
    }
  }
};

const ParsedAttrInfoRegistry::Add<RewrittenAttribute> attribute("cliffless", "Kernel attributes");

} // namespace

std::unique_ptr<ASTConsumer> accept_kernel_attributes(Preprocessor& preprocessor) {
  preprocessor.setTokenWatcher(AttributeRewriter(preprocessor));
  return std::make_unique<AnnotationMover>();
}

} // namespace cliffless::plugin
