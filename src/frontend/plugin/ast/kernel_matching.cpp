// Symbols will not do: they number the lambdas of a scope, and one that only the host has shifts
// the rest. So a kernel is first looked for at the same place in the source. Those that remain,
// such as one that is written in both branches of an #ifdef, are paired in order within their
// function and name, if both passes have equally many.
#include "frontend/plugin/ast/kernel_matching.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/FormatVariadic.h>

namespace cliffless::plugin {
namespace {

using namespace clang;

bool is_lambda(const NamedDecl* declaration) {
  const auto* record = dyn_cast<CXXRecordDecl>(declaration);
  return record && record->isLambda();
}

/// From the lambda's line and column, and those of each macro that it came through.
UnsignedOrNone number_by_place(ASTContext& context, const NamedDecl* declaration) {
  if (!is_lambda(declaration)) return std::nullopt;
  const SourceManager& sources = context.getSourceManager();
  llvm::hash_code hash(0);
  const auto add = [&](SourceLocation location) {
    const PresumedLoc place = sources.getPresumedLoc(sources.getSpellingLoc(location));
    if (place.isValid()) hash = llvm::hash_combine(hash, place.getLine(), place.getColumn());
  };
  SourceLocation location = declaration->getLocation();
  for (; location.isMacroID(); location = sources.getImmediateExpansionRange(location).getBegin())
    add(location);
  add(location);
  return static_cast<unsigned>(hash % INT32_MAX) + 1;
}

UnsignedOrNone number_alike(ASTContext&, const NamedDecl* declaration) {
  return is_lambda(declaration) ? UnsignedOrNone(1U) : std::nullopt;
}

/// A new mangler each time, since one numbers the unnamed types that it has met.
std::string mangle(ASTContext& context, QualType type,
                   ItaniumMangleContext::DiscriminatorOverrideTy number) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  const std::unique_ptr<MangleContext> mangler(
      ItaniumMangleContext::create(context, context.getDiagnostics(), number));
  mangler->mangleCanonicalTypeName(type, stream);
  return name;
}

std::string scalar_name(QualType type) {
  if (type->isPointerType()) return "a pointer";
  if (type->isReferenceType()) return "a reference";
  if (type->isMemberPointerType()) return "a pointer to a member";
  if (const EnumDecl* enumeration = type->getAsEnumDecl()) type = enumeration->getIntegerType();
  return type.getCanonicalType().getUnqualifiedType().getAsString();
}

/// Calls `visit(field, offset)` for its fields and those of its bases. Offsets are in bits.
void for_each_field(const CXXRecordDecl& record, std::uint64_t offset,
                    llvm::function_ref<void(const FieldDecl&, std::uint64_t)> visit) {
  const ASTContext& context = record.getASTContext();
  const ASTRecordLayout& layout = context.getASTRecordLayout(&record);
  for (const CXXBaseSpecifier& base : record.bases()) {
    const CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
    const CharUnits start =
        base.isVirtual() ? layout.getVBaseClassOffset(part) : layout.getBaseClassOffset(part);
    for_each_field(*part, offset + context.toBits(start), visit);
  }
  for (const FieldDecl* field : record.fields())
    visit(*field, offset + layout.getFieldOffset(field->getFieldIndex()));
}

/// What a pointer, a reference or an accessor leads to. Null for any other type.
QualType pointee_of(QualType type) {
  if (type->isPointerOrReferenceType()) return type->getPointeeType();
  const auto* instance =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return instance && is_sycl_class(*instance) && instance->getName().ends_with("accessor")
             ? instance->getTemplateArgs()[0].getAsType()
             : QualType();
}

class LayoutWriter {
public:
  LayoutWriter(const ASTContext& context, KernelDescription& description)
      : context_(context), lines_(description.layout), pointees_(description.pointees) {}

  /// `offset` is in bits.
  void add(QualType type, const std::string& path, std::uint64_t offset) {
    if (const ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
      // The last element tells both the count and the stride.
      if (array->isZeroSize()) return;
      const std::uint64_t last = array->getZExtSize() - 1;
      add(array->getElementType(), llvm::formatv("{0}[{1}]", path, last),
          offset + last * context_.getTypeSize(array->getElementType()));
    } else if (const CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
      add_members(*record, path, offset);
    } else {
      lines_.push_back(
          llvm::formatv("'{0}' ({1}) at byte {2}", path, scalar_name(type), offset / 8));
    }
    follow(type, path);
  }

private:
  void add_members(const CXXRecordDecl& record, const std::string& path, std::uint64_t offset) {
    for_each_field(record, offset, [&](const FieldDecl& field, std::uint64_t start) {
      add(field.getType(), path_of(field, path), start);
      if (field.isBitField())
        lines_.back() +=
            llvm::formatv(", {0} bits from bit {1}", field.getBitWidthValue(), start % 8);
    });
  }

  /// Describes its pointee, once for each type.
  void follow(QualType type, const std::string& path) {
    const QualType pointee = pointee_of(type);
    if (!pointee.isNull() && pointee->isObjectType() && !pointee->isIncompleteType() &&
        pointee->isConstantSizeType() && followed_.insert(pointee.getCanonicalType()).second)
      add_pointee(pointee, type->isReferenceType() ? path : path + "[0]", 0);
  }

  void add_pointee(QualType type, const std::string& path, std::uint64_t offset) {
    pointees_.try_emplace(
        path, llvm::formatv("{0} bytes at byte {1}", context_.getTypeSize(type) / 8, offset / 8));
    if (const ArrayType* array = context_.getAsArrayType(type))
      add_pointee(array->getElementType(), path + "[0]", offset);
    else if (const CXXRecordDecl* record = type->getAsCXXRecordDecl())
      for_each_field(*record, offset, [&](const FieldDecl& field, std::uint64_t start) {
        add_pointee(field.getType(), path_of(field, path), start);
      });
    else
      follow(type, path);
  }

  const ASTContext& context_;
  std::vector<std::string>& lines_;
  std::map<std::string, std::string>& pointees_;
  llvm::DenseSet<QualType> followed_;
};

} // namespace

KernelDescription describe_kernel(const Closure& closure) {
  ASTContext& context = closure.image_of->getASTContext();
  KernelDescription description{mangle(context, closure.type, number_by_place),
                                mangle(context, closure.type, number_alike),
                                {},
                                {}};
  for (const QualType name : closure.names)
    description.loose_key += mangle(context, name, number_alike);
  LayoutWriter(context, description).add(closure.type, {}, 0);
  const TypeInfoChars whole = context.getTypeInfoInChars(closure.type);
  description.layout.push_back(llvm::formatv("its end at byte {0} (aligned to {1})",
                                             whole.Width.getQuantity(), whole.Align.getQuantity()));
  return description;
}

std::vector<std::optional<std::size_t>> match_kernels(ArrayRef<KernelDescription> kernels,
                                                      ArrayRef<KernelDescription> others) {
  std::vector<std::optional<std::size_t>> matches(kernels.size());
  std::vector<bool> is_taken(others.size());
  for (const auto key : {&KernelDescription::exact_key, &KernelDescription::loose_key}) {
    std::map<StringRef, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> groups;
    for (const auto [index, kernel] : enumerate(kernels))
      if (!matches[index]) groups[kernel.*key].first.push_back(index);
    for (const auto [index, other] : enumerate(others))
      if (!is_taken[index]) groups[other.*key].second.push_back(index);

    for (const auto& [ours, theirs] : llvm::make_second_range(groups)) {
      if (ours.size() != theirs.size()) continue;
      for (const auto [kernel, other] : llvm::zip(ours, theirs)) {
        matches[kernel] = other;
        is_taken[other] = true;
      }
    }
  }
  return matches;
}

} // namespace cliffless::plugin
