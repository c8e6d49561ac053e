// Math on a GPU whose vendor has a library of bitcode.
#pragma once

#include "compiler/math/calls.hpp"

namespace cliffless {

struct VendorLibrary {
  llvm::StringRef name, vendor;
  llvm::StringRef prefix; ///< Of all its functions.
  llvm::StringRef remedy; ///< For the user who lacks it.
};

/// Defines the functions with the library's prefix from the file at `path`, which may be empty if
/// there are none. Returns the new ones.
std::vector<llvm::Function*> link_vendor_library(llvm::Module& module, const VendorLibrary& library,
                                                 const std::string& path);

/// Emits sin, cos, exp2, log2, sqrt, rsqrt or divide for floats.
using ApproximateInstruction = llvm::Value*(llvm::IRBuilderBase&, llvm::StringRef name, Values);

/// Writes a native_* function with those instructions. `name` is without the prefix.
llvm::Value* approximate(llvm::IRBuilderBase& builder, llvm::StringRef name, Values x,
                         ApproximateInstruction& instruction);

} // namespace cliffless
