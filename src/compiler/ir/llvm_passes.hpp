// LLVM's own passes and code generators.
#pragma once

#include "compiler/interface/target_description.hpp"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/CodeGen.h>

#include <memory>
#include <string>

namespace llvm {
class Function;
class Module;
class TargetMachine;
} // namespace llvm

namespace cliffless {

/// Runs a function pipeline, written as for `opt -passes`. `machine` may be null.
void run_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* machine);

/// The pipeline that tidies up after widening and inlining.
inline constexpr llvm::StringRef cleanup_passes =
    "sroa<modify-cfg>,early-cse,simplifycfg,jump-threading,instcombine<no-verify-fixpoint>,"
    "simplifycfg";

/// LLVM's InferAddressSpaces, for which 0 is the generic address space.
inline constexpr llvm::StringRef infer_address_spaces_pass = "infer-from-generic";

enum class Lifetimes : bool { as_written, marked };
/// The attribute of a function that is never inlined.
inline constexpr llvm::StringLiteral out_of_line = "cliffless.out_of_line";
/// Inlines every call of any other function that has a body, then erases the unused internal ones.
void inline_everything(llvm::Module& module, Lifetimes lifetimes = Lifetimes::as_written);
/// Makes a kernel's other functions internal, so that they go once they are inlined.
void hide_all_but_entry_points(llvm::Module& module);

/// The calling thread's own machine for this target. `register_with_llvm` is called before a new
/// one is made.
llvm::TargetMachine* machine_for(const TargetDescription& target, void (*register_with_llvm)());

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine,
                          llvm::CodeGenFileType type);

} // namespace cliffless
