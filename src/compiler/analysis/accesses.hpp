// What a function's loads and stores look like across lanes.
#pragma once

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/analysis/linear_form.hpp"

#include <llvm/Analysis/IVDescriptors.h>

namespace cliffless {

/// The difference between neighbouring lanes in an address or an index, if narrowing and border
/// splitting will probably make that a constant.
std::optional<std::int64_t> likely_stride(const LaneShapes& shapes, llvm::Value* address);

/// Whether accesses that are so far apart still share their cache lines.
bool is_dense(std::optional<std::int64_t> stride, const llvm::Instruction& access);

struct LikelyPieces {
  std::optional<std::int64_t> stride; ///< As from likely_stride.
  unsigned length; ///< The stride probably holds within each aligned piece of so many lanes.
};

/// A guess that is tested at run time costs little if it is wrong. So it also looks through
/// branches, and through masks and bit fields whose widths are not known.
enum class Guess : bool { relied_on, to_be_tested };

LikelyPieces likely_pieces(const LaneShapes& shapes, llvm::Value* address,
                           Guess guess = Guess::relied_on);
/// Whether a load or store can probably be made as a few contiguous ones, or broadcasts.
bool is_likely_in_pieces(const LaneShapes& shapes, llvm::Instruction& access);

/// The reduction that such updates amount to. Nothing if their order matters beyond rounding.
std::optional<llvm::RecurKind> reduction_kind(const llvm::AtomicRMWInst& update);
/// Whether it is such an update, relaxed, and its result is unused.
bool is_unordered(const llvm::AtomicRMWInst& update);
/// How totals of such updates are merged. That of subtractions is negative already.
llvm::AtomicRMWInst::BinOp merge_operation(const llvm::AtomicRMWInst& update);

/// An unordered update that goes to a table, or would if the table were longer.
void mark_privatized(llvm::Instruction& update);
bool is_privatized(const llvm::Instruction& instruction);
/// An unordered update whose address is probably the same for neighbouring work-items.
void mark_shared_address(llvm::Instruction& update);
bool has_shared_address(const llvm::Instruction& instruction);

/// A load or store that is neither atomic nor volatile, or an instruction with no effect.
bool is_plain(const llvm::Instruction& instruction);
/// Nothing in the launch writes what such a load reads.
bool is_invariant_load(const llvm::Instruction& instruction);
/// Of two loads or stores, by the launch's alias facts.
bool may_alias(const llvm::Instruction& a, const llvm::Instruction& b);

/// Whether the address is in a private array, the reductions' state or the closure.
bool is_private(const llvm::Value* address);

/// An access to private memory in which every lane may read and rewrite its part, active or not.
void mark_interleaved(llvm::Instruction& access);
bool is_interleaved(const llvm::Instruction& access);

} // namespace cliffless
