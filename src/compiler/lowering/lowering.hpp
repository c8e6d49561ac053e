// Steps that more than one target needs. Each source file explains its part.
#pragma once

#include <llvm/IR/Module.h>

namespace cliffless {

void place_constants_in_global_memory(llvm::Module& module, unsigned global_address_space);
/// Gives each access through a generic pointer the address space that it is known to have.
void infer_address_spaces(llvm::Function& function);
/// Must directly precede any other run of LLVM's InferAddressSpaces, as InstCombine undoes it.
void freeze_constant_addresses(llvm::Function& function);

/// Must directly precede any run of LLVM's load-store vectorizer, which code generators have too.
void unify_element_types(llvm::Function& function);

/// Spells out conversions between floating-point numbers and integers of 65 to 128 bits.
void expand_wide_conversions(llvm::Function& function);

/// A format of printf with no length modifiers but hh, h and l, which all drivers know.
struct PortableFormat {
  std::string text;
  std::string conversions; ///< The letter that takes each argument, or '*'.
};
PortableFormat portable_format(llvm::StringRef format);
/// Writes the constant for each `*` into the format, and removes it from `values`. OpenCL's printf
/// has no `*`, and NVIDIA's misreads it as a precision.
std::string without_stars(llvm::StringRef format, llvm::SmallVectorImpl<llvm::Value*>& values);

} // namespace cliffless
