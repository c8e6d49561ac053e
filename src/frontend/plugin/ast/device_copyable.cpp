// A launch copies the bytes of a closure, and then destroys it. So a member that owns something,
// as a std::vector does, would leave the kernel with a dangling pointer. The rules are those of
// the specification's section "Rules for parameter passing to kernels".
#include "frontend/plugin/ast/device_copyable.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <clang/Sema/Lookup.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

struct Member {
  std::string path; ///< Empty for a base of the kernel.
  QualType type;
  SourceLocation location;
};

using Members = SmallVector<Member, 0>;

ArrayRef<TemplateArgument> arguments_of(const CXXRecordDecl& record) {
  const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(&record);
  return instance ? instance->getTemplateArgs().asArray() : ArrayRef<TemplateArgument>();
}

bool is_host_target(const TemplateArgument& argument) {
  if (argument.getKind() != TemplateArgument::Integral) return false;
  const EnumDecl* type = argument.getIntegralType()->getAsEnumDecl();
  return type && any_of(type->enumerators(), [&](const EnumConstantDecl* value) {
           return value->getName().starts_with("host_") &&
                  llvm::APSInt::isSameValue(value->getInitVal(), argument.getAsIntegral());
         });
}

bool is_device_accessor(const CXXRecordDecl& record) {
  return is_sycl_class(record) &&
         llvm::is_contained(
             {"accessor", "local_accessor", "sampled_image_accessor", "unsampled_image_accessor"},
             record.getName()) &&
         none_of(arguments_of(record), is_host_target);
}

/// Those of the C++ library that can be copied if their elements can.
bool is_standard_wrapper(const CXXRecordDecl& record) {
  return record.isInStdNamespace() &&
         llvm::is_contained({"optional", "pair", "tuple", "variant"}, record.getName());
}

/// Whether it does more to copy or destroy an object than its members do.
bool has_own_copy_semantics(const CXXRecordDecl& record) {
  const CXXDestructorDecl* destructor = record.getDestructor();
  return record.isDynamicClass() || (destructor && destructor->isUserProvided()) ||
         any_of(record.ctors(), [](const CXXConstructorDecl* constructor) {
           return constructor->isCopyConstructor() && constructor->isUserProvided();
         });
}

class CopyabilityChecker {
public:
  CopyabilityChecker(Sema& sema, const CXXRecordDecl& kernel) : sema_(sema), kernel_(kernel) {}

  /// A reference can be copied, but what it leads to is as much the kernel's argument.
  Members uncopyable_references() const {
    Members found;
    for (const FieldDecl* field : kernel_.fields())
      if (kernel_.isLambda() && field->getType()->isReferenceType())
        append_range(found,
                     uncopyable_parts({path_of(*field, {}), field->getType().getNonReferenceType(),
                                       field->getLocation()}));
    return found;
  }

  /// The parts of `member` that are not allowed, or itself.
  Members uncopyable_parts(const Member& member) const {
    const CXXRecordDecl* record = member.type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition() || is_device_accessor(*record)) return {};
    if (is_copyable(*record)) return {};
    if (is_standard_wrapper(*record))
      return any_of(arguments_of(*record), [&](const auto& one) { return is_uncopyable(one); })
                 ? Members{member}
                 : Members{};
    // A kernel's parameters are its members, whatever else its class has.
    if (record != &kernel_ && has_own_copy_semantics(*record)) return {member};

    Members parts = uncopyable_members(*record, member);
    // The insides of a std::shared_ptr or a sycl::buffer would tell nobody anything.
    const bool is_opaque =
        record->isInStdNamespace() || (is_sycl_class(*record) && !member.path.empty());
    return is_opaque && !parts.empty() ? Members{member} : parts;
  }

private:
  Members uncopyable_members(const CXXRecordDecl& record, const Member& object) const {
    Members found;
    const auto add = [&](const std::string& path, QualType type, SourceLocation location) {
      const bool is_parameter = &record == &kernel_ && !record.isInStdNamespace();
      append_range(found,
                   uncopyable_parts({path, type, is_parameter ? location : object.location}));
    };
    for (const CXXBaseSpecifier& base : record.bases())
      add(object.path, base.getType(), base.getBeginLoc());
    for (const FieldDecl* field : record.fields())
      add(path_of(*field, object.path), field->getType(), field->getLocation());
    return found;
  }

  bool is_uncopyable(const TemplateArgument& argument) const {
    if (argument.getKind() == TemplateArgument::Pack)
      return any_of(argument.pack_elements(), [&](const auto& one) { return is_uncopyable(one); });
    return !uncopyable_parts({{}, argument.getAsType(), {}}).empty();
  }

  /// As in DPC++, an assignment operator of its own does not count: nothing calls it.
  bool is_copyable(const CXXRecordDecl& record) const {
    return (!record.hasNonTrivialCopyConstructor() && record.hasTrivialDestructor()) ||
           is_declared_copyable(record);
  }

  /// Evaluates sycl::is_device_copyable_v.
  bool is_declared_copyable(const CXXRecordDecl& record) const {
    ASTContext& context = sema_.getASTContext();
    NamedDecl* trait = find_in_sycl(context, "is_device_copyable_v");
    if (!trait) return false;

    const SourceLocation location = kernel_.getLocation();
    const EnterExpressionEvaluationContext constant(
        sema_, Sema::ExpressionEvaluationContext::ConstantEvaluated);
    LookupResult name(sema_, trait->getDeclName(), location, Sema::LookupOrdinaryName);
    name.addDecl(trait);
    TemplateArgumentListInfo arguments(location, location);
    arguments.addArgument(sema_.getTrivialTemplateArgumentLoc(
        QualType(context.getCanonicalTagType(&record)), {}, location));
    const ExprResult value =
        sema_.BuildTemplateIdExpr({}, {}, name, /*RequiresADL=*/false, &arguments);
    bool result = false;
    return value.isUsable() && value.get()->EvaluateAsBooleanCondition(result, context) && result;
  }

  Sema& sema_;
  const CXXRecordDecl& kernel_;
};

} // namespace

void check_device_copyable(Sema& sema, const Closure& closure) {
  DiagnosticsEngine& diagnostics = sema.getDiagnostics();
  const CXXRecordDecl& kernel = *closure.kernel;
  const CopyabilityChecker checker(sema, kernel);
  Members found = checker.uncopyable_parts({{}, closure.type, kernel.getLocation()});
  append_range(found, checker.uncopyable_references());
  for (const auto& [path, type, location] : found)
    diagnostics.Report(location, diagnostics.getCustomDiagID(
                                     DiagnosticsEngine::Error,
                                     "a kernel cannot %select{hold|capture}0 %select{'%2'|an "
                                     "object}1 of type %3, which is not device copyable"))
        << kernel.isLambda() << path.empty() << path << type;
}

} // namespace cliffless::plugin
