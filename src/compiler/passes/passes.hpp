// The steps of the pipeline. Each has a source file of its own, which explains it.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

void retarget(Kernel& kernel);
void bind_ids(Kernel& kernel);
void privatize_reductions(Kernel& kernel);
void bind_facts(Kernel& kernel);
void simplify(Kernel& kernel);
void narrow_counters(Kernel& kernel);
void shape_range(Kernel& kernel);
void select_bins(Kernel& kernel);
void collect_atomics(Kernel& kernel);
void choose_lanes(Kernel& kernel);
void coarsen_rows(Kernel& kernel);
void interleave_loops(Kernel& kernel);
void align_output_rows(Kernel& kernel);
void place_private_memory(Kernel& kernel);
void narrow_indices(Kernel& kernel);
void split_borders(Kernel& kernel);
void mark_streaming_stores(Kernel& kernel);
void widen(Kernel& kernel);
void build_entry_points(Kernel& kernel);
void lower_output(Kernel& kernel);
void polish(Kernel& kernel);
void narrow_products(Kernel& kernel);
void lower_masks(Kernel& kernel);
void test_after_step(Kernel& kernel);
void cut_long_blocks(Kernel& kernel);

/// Brings the control flow into the form that LaneShapes and widening need.
void normalize_control_flow(llvm::Function& function);
/// Tells LLVM that an id is below its extent.
void bound_position(llvm::Argument& position, const IntegerFact& extent);
/// Turns copies and fills of a known length into loads and stores.
void expand_copies(llvm::Function& function, bool is_simd);

} // namespace cliffless
