// The kernels of a translation unit, as the front end sees them.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>

#include <string>
#include <vector>

namespace cliffless::plugin {

/// What a launch copies to the device: see sycl/detail/kernel_entry.hpp.
struct Closure {
  clang::FunctionDecl* image_of; ///< The function that calls __cliffless_kernel for it.
  clang::QualType type;
  const clang::CXXRecordDecl* kernel;          ///< The program's function object in it.
  llvm::SmallVector<clang::QualType, 1> names; ///< Under which it is registered.
};

/// In the order of their instantiation. The translation unit must be complete.
std::vector<Closure> find_closures(clang::ASTContext& context);

/// The value of its arguments_marker. The function object is at the closure's start.
std::string describe_arguments(const Closure& closure);

/// A declaration in our namespace, by a name such as "detail::image_of". Null if there is none.
clang::NamedDecl* find_in_sycl(clang::ASTContext& context, llvm::StringRef name);

/// Whether it is declared directly in our namespace. The file must have a kernel.
bool is_sycl_class(const clang::CXXRecordDecl& record);

/// The path of a member or a capture, given that of its object: "mesh" and then "mesh.cells". What
/// our headers wrap around a kernel adds nothing.
std::string path_of(const clang::FieldDecl& field, const std::string& object);

} // namespace cliffless::plugin
