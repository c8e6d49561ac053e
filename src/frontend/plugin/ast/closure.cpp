#include "frontend/plugin/ast/closure.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/StringExtras.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

bool is_our_wrapper(const RecordDecl& record) {
  const auto* detail =
      dyn_cast_or_null<NamespaceDecl>(find_in_sycl(record.getASTContext(), "detail"));
  return detail && record.getDeclContext()->Equals(detail);
}

const CXXRecordDecl* kernel_in(const CXXRecordDecl* closure) {
  if (!is_our_wrapper(*closure)) return closure;
  for (const FieldDecl* field : closure->fields())
    if (const CXXRecordDecl* part = field->getType()->getAsCXXRecordDecl();
        part && llvm::is_contained({"body", "kernel"}, field->getName()))
      return kernel_in(part);
  return closure;
}

StringRef name_of(const FieldDecl& field) {
  const auto* lambda = cast<CXXRecordDecl>(field.getParent());
  if (!lambda->isLambda()) return field.getName();
  const LambdaCapture& capture = lambda->captures_begin()[field.getFieldIndex()];
  return capture.capturesVariable() ? capture.getCapturedVar()->getName() : "this";
}

} // namespace

std::vector<Closure> find_closures(ASTContext& context) {
  std::vector<Closure> closures;
  const auto* detail = dyn_cast_or_null<NamespaceDecl>(find_in_sycl(context, "detail"));
  if (!detail) return closures;

  llvm::DenseMap<QualType, SmallVector<QualType, 1>> names;
  if (const auto* registration =
          dyn_cast_or_null<VarTemplateDecl>(find_in_sycl(context, "detail::registration")))
    for (const VarTemplateSpecializationDecl* instance : registration->specializations()) {
      const TemplateArgumentList& arguments = instance->getTemplateArgs();
      names[arguments[1].getAsType()].push_back(arguments[0].getAsType());
    }

  for (NamedDecl* overload : detail->lookup(&context.Idents.get("image_of")))
    for (FunctionDecl* instance : cast<FunctionTemplateDecl>(overload)->specializations()) {
      if (!instance->hasBody()) continue;
      const QualType type =
          instance->getParamDecl(0)->getType()->getPointeeType()->getCanonicalTypeUnqualified();
      closures.push_back(
          {instance, type, kernel_in(type->getAsCXXRecordDecl()), names.lookup(type)});
    }
  return closures;
}

std::string describe_arguments(const Closure& closure) {
  const ASTContext& context = closure.kernel->getASTContext();
  const ASTRecordLayout& layout = context.getASTRecordLayout(closure.kernel);
  std::string text;
  const auto add = [&](CharUnits offset, CharUnits size) {
    text += (Twine(offset.getQuantity()) + "," + Twine(size.getQuantity()) + ",").str();
  };
  for (const CXXBaseSpecifier& base : closure.kernel->bases())
    if (const CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
        !part->isEmpty() && !base.isVirtual())
      add(layout.getBaseClassOffset(part), context.getASTRecordLayout(part).getDataSize());
  // One that shares its bytes has the size of no value.
  for (const FieldDecl* field : closure.kernel->fields())
    add(context.toCharUnitsFromBits(layout.getFieldOffset(field->getFieldIndex())),
        field->isBitField() || field->isPotentiallyOverlapping()
            ? CharUnits::Zero()
            : context.getTypeSizeInChars(field->getType()));
  return text;
}

NamedDecl* find_in_sycl(ASTContext& context, StringRef name) {
  const std::string qualified = ("cliffless_v1::sycl::" + name).str();
  Decl* found = context.getTranslationUnitDecl();
  for (const StringRef part : llvm::split(qualified, "::")) {
    const DeclContext::lookup_result all =
        cast<DeclContext>(found)->lookup(&context.Idents.get(part));
    if (all.empty()) return nullptr;
    found = all.front();
  }
  return cast<NamedDecl>(found);
}

bool is_sycl_class(const CXXRecordDecl& record) {
  const auto* sycl =
      cast<NamespaceDecl>(find_in_sycl(record.getASTContext(), "detail")->getDeclContext());
  return sycl->Equals(record.getDeclContext());
}

std::string path_of(const FieldDecl& field, const std::string& object) {
  const StringRef name = name_of(field);
  if (name.empty() || is_our_wrapper(*field.getParent())) return object;
  return (object.empty() ? "" : object + ".") + name.str();
}

} // namespace cliffless::plugin
