// The steps of the pipeline. Each has a source file of its own, which explains it.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// A GPU needs about this many work-items before it has any to spare.
constexpr std::uint64_t volume_that_fills_a_gpu = 1 << 18;

void retarget(Kernel& kernel);
void order_sub_group_steps(Kernel& kernel);
void choose_form_of_spans(Kernel& kernel);
void bind_ids(Kernel& kernel);
void privatize_reductions(Kernel& kernel);
void bind_facts(Kernel& kernel);
void simplify_loops(Kernel& kernel);
void simplify(Kernel& kernel);
void take_spans_in_place(Kernel& kernel);
void narrow_counters(Kernel& kernel);
void arrange_axes(Kernel& kernel);
void scalarize_array_reductions(Kernel& kernel);
void scalarize_counters(Kernel& kernel);
void reduce_atomics(Kernel& kernel);
void privatize_atomics(Kernel& kernel);
void choose_lanes(Kernel& kernel);
void coarsen_rows(Kernel& kernel);
void interleave_loops(Kernel& kernel);
void overlap_loads(Kernel& kernel);
void align_output_rows(Kernel& kernel);
void place_private_memory(Kernel& kernel);
void narrow_indices(Kernel& kernel);
void split_borders(Kernel& kernel);
void mark_streaming_stores(Kernel& kernel);
void prefetch_strides(Kernel& kernel);
void fill_private_arrays(Kernel& kernel);
void list_alternatives(Kernel& kernel);
void pack_groups(Kernel& kernel);
void divide_by_reciprocals(Kernel& kernel);
/// Adds the functions that a checked kernel calls. It must come after the last inlining, since a
/// large kernel has thousands of those calls.
void link_checks(Kernel& kernel);

/// Binds the facts of what an unrolled loop now loads from the closure. Returns whether it did.
bool bind_array_elements(Kernel& kernel);
/// Whether these loads and stores treat an array as a few aligned elements of one type.
bool can_select_among_elements(llvm::ArrayRef<llvm::Instruction*> accesses, std::uint64_t bytes);
/// Replaces each such access at a variable index by accesses to all elements, and selects.
void select_among_elements(llvm::Value& array, llvm::ArrayRef<llvm::Instruction*> accesses,
                           std::uint64_t bytes);
/// For LaunchPlan::item_cost.
std::uint32_t estimate_cost(llvm::Function& item);
/// For LaunchPlan::may_run_long.
bool may_exceed_estimate(llvm::Function& item);
/// Brings the control flow into the form that LaneShapes and widening need.
void normalize_control_flow(llvm::Function& function);
/// Tells LLVM that an id is below its extent.
void bound_position(llvm::Argument& position, const IntegerFact& extent);
/// Gives the open last block of one of the kernel's stages, which it creates if need be.
llvm::BasicBlock* extend_stage(Kernel& kernel, llvm::Function*& stage);
/// In a stage, a loop over the offsets of an array's elements, which its threads share out.
void emit_shared_loop(llvm::IRBuilderBase& builder, llvm::Value* bytes, std::uint64_t element_size,
                      llvm::function_ref<void(llvm::Value*)> body);
/// Turns copies and fills of a known length into loads and stores. If the short ones have more
/// than `most_pieces` in all, they become loops like the long ones.
void expand_copies(llvm::Function& function, std::uint64_t most_pieces = UINT64_MAX);
void split_loads(llvm::Function& function);

} // namespace cliffless
