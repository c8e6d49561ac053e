// The steps that depend on neither the device nor the launch. Each has a source file of its own.
#pragma once

#include "compiler/interface/signature.hpp"
#include "compiler/ir/item_function.hpp"

namespace cliffless {

/// All the steps, on the module of a KernelImage.
Signature prepare_module(llvm::Module& module);
/// Marks a module that has been through the steps, so that prepare_module() only describes it.
void mark_prepared(llvm::Module& module);

/// Marks a kernel that forward_closure_copies has changed.
inline constexpr llvm::StringRef forwarded_copies_flag = "cliffless.forwarded_copies";

/// A module with this flag is a hierarchical kernel that is launched with a thread for each
/// work-item. Its value is how much local memory the group's variables may take.
inline constexpr llvm::StringRef spread_flag = "cliffless.spread_groups";
/// Whether that succeeded. Otherwise the first thread of each group does all its work.
inline constexpr llvm::StringRef is_spread_flag = "cliffless.is_spread";
// These two need everything inlined, with the lifetimes of all variables marked.
/// Must come before variables become values, or a work-item's unset ones seem to be the group's.
void clear_variables_of_work_items(llvm::Function& item);
void spread_groups(llvm::Function& item, std::uint64_t local_bytes);

/// For any other kernel. If it is hierarchical, one thread runs a whole group.
void keep_groups_serial(llvm::Module& module);

/// Gives the item function its fixed parameters, in place of the calls that ask for them.
llvm::Function* pass_ids_as_parameters(llvm::Function& item);
/// Says that a specialisation constant's value will be at this offset in the closure.
void mark_passed(llvm::GlobalVariable& constant, std::uint64_t offset);
/// Makes the entry points read such constants from there. Needs everything inlined.
void read_passed_constants(llvm::Module& module);
/// Turns the headers' scope markers and fences into LLVM's.
void resolve_scopes(llvm::Module& module);
/// Tells LLVM that barriers, shuffles and ballots may not be moved into or out of branches.
void describe_group_operations(llvm::Module& module);
/// Needs everything inlined, and the calls that ask for local memory still in place.
void resolve_address_spaces(llvm::Module& module);
inline constexpr llvm::StringRef has_group_statics_flag = "cliffless.has_group_statics";
/// Asks for local memory for each work_group_static, and sets that flag. Needs everything inlined.
void lower_group_statics(llvm::Function& item);
/// Must come before loops are unrolled, as each call stands for one variable.
void place_group_variables(llvm::Module& module);
/// Leaves the size in the module flag `cliffless.scratch_size`.
void size_group_scratch(llvm::Module& module);

/// Hides from contract_multiply_adds() the operations whose source forbids contraction. This must
/// follow inlining at once, since later passes merge instructions and their source lines.
void protect_from_contraction(llvm::Function& function);
/// Rewrites every multiply-add that may be fused as llvm.fmuladd, and no other.
void contract_multiply_adds(llvm::Function& function, bool allowed);
/// Makes them fma, or on a target without it two operations. This must come before any fact is
/// bound: LLVM folds an llvm.fmuladd of constants with two roundings.
void commit_multiply_adds(llvm::Function& function, bool has_fma);

/// Reads the closure in place of private copies that are never changed. Returns whether any was.
bool forward_closure_copies(llvm::Function& item);
/// Gives the item function a parameter for each field that it reads of the closure.
llvm::Function* pass_fields_as_parameters(llvm::Function& item);
/// Where a load reads in the closure, if it does so at a constant offset.
std::optional<std::uint32_t> offset_in_closure(const llvm::LoadInst& load);
bool writes_closure(llvm::Function& item);

// These four need the item function to have its fields as parameters.
Reach describe_reach(llvm::Module& module);
/// Those that may see what the host or another kernel has written since this one started.
llvm::DenseSet<const llvm::Instruction*> instructions_after_acquires(llvm::Function& item);
Signature describe_fields(llvm::Function& item, Reach reach);
Addresses describe_addresses(llvm::Function& item);
ObjectValues describe_objects(llvm::Function& item, const Reach& reach);
/// Needs the rest of the signature.
FusionTraits describe_fusion(llvm::Module& module, const Signature& signature);
/// Promises that a field's pointer is in the allocation that it is for.
void mark_unshifted(llvm::Argument& pointer);

} // namespace cliffless
