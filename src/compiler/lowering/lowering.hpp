// Steps that more than one target needs. Each source file explains its part.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace cliffless {

class Target;

/// The Geometry::local_bytes that a launch adds to those of the code.
llvm::GlobalVariable* declare_dynamic_local_memory(llvm::Module& module,
                                                   unsigned local_address_space);
/// Of a block with these sizes, which need not be constants.
std::uint64_t most_threads_in(llvm::ArrayRef<llvm::Value*> block, std::uint64_t limit);
/// Target::polish, for a GPU whose code LLVM generates.
void polish_for_gpu(llvm::Module& module, const Target& target);

void place_constants_in_global_memory(llvm::Module& module, unsigned global_address_space);
/// Moves the variables to that address space, and drops the marks of their lifetimes.
void place_variables(llvm::Function& function, unsigned private_address_space);
/// Gives each access through a generic pointer the address space that it is known to have.
void infer_address_spaces(llvm::Function& function);
/// Must directly precede any other run of LLVM's InferAddressSpaces, as InstCombine undoes it.
void freeze_constant_addresses(llvm::Function& function);
/// Must come after the last of LLVM's optimisations.
void freeze_wrapping_indices(llvm::Function& function);

/// Must directly precede any run of LLVM's load-store vectorizer, which code generators have too.
void unify_element_types(llvm::Function& function);

/// Spells out conversions between floating-point numbers and integers of 65 to 128 bits.
void expand_wide_conversions(llvm::Function& function);

inline constexpr llvm::StringRef trap_names[] = {"llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"};
/// Lowers failed assertions and traps, once all is inlined into the kernel. `print` takes a format
/// and its values, and `report` tells the device.
void return_at_failures(
    llvm::Module& module,
    llvm::function_ref<void(llvm::IRBuilderBase&, llvm::StringRef, llvm::ArrayRef<llvm::Value*>)>
        print,
    llvm::function_ref<void(llvm::IRBuilderBase&)> report);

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
