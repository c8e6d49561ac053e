#pragma once

#include "compiler/interface/compile.hpp"
#include "compiler/ir/item_function.hpp"
#include "compiler/targets/target.hpp"

namespace cliffless {

/// A scalar in the reductions' state.
struct StateField {
  std::uint64_t offset;
  llvm::Type* type;
};

/// One variant of a kernel on its way through the pipeline.
struct Kernel {
  Kernel(llvm::Module& module, const Signature& signature, const Facts& facts, const Target& target,
         PassSet disabled);

  llvm::Module& module;
  const Signature& signature;
  const Facts& facts;
  const Target& target;
  const PassSet disabled; ///< Also those that Facts::alternatives do without.

  /// Runs any work-item, or after widening for a SIMD target any run of `lanes` work-items.
  llvm::Function* item;
  /// A simpler body for full runs, and the test of which may use it. Without the test, all may.
  llvm::Function* interior = nullptr;
  llvm::Function* is_interior = nullptr;
  /// The stages have the item's parameters. Along axis 0, Parameter::local_range counts the threads
  /// that run one together, and Parameter::position numbers them. A whole grid runs `setup` before
  /// any work-item. A CPU thread, or a block, runs the others around its stretch of tiles.
  llvm::Function* setup = nullptr;
  llvm::Function* before_tiles = nullptr;
  llvm::Function* after_tiles = nullptr;

  /// Facts::volume, or more where the rounds of a loop have become work-items.
  std::uint64_t volume;
  unsigned lanes = 1;
  /// Only the cost model has chosen them, so Facts::alternatives could choose otherwise.
  bool may_change_lanes = false;
  /// How many rows `item` runs. Position and extent along axis 1 count such bands.
  unsigned rows = 1;
  /// A schedule of nests/ has chosen the lanes, or the block.
  bool is_tiled = false;
  /// A transposed block fits the registers, once the loop over its rows is unrolled.
  bool unrolls_blocks = false;
  /// The threads of a SIMT block, if the author or a schedule has chosen them.
  std::optional<std::array<std::uint32_t, 3>> block;
  /// How many runs of lanes are interleaved in a tile of a range kernel.
  unsigned runs_in_tile = 1;
  /// If set, the runs of lanes in a row start where this store is aligned.
  struct Output {
    llvm::Function* address;
    std::uint64_t element_size;
  };
  std::optional<Output> output;
  /// The extents that Parameter::position counts through.
  std::array<IntegerFact, 3> extents;
  /// A work-group is walked as one row, as its own rows are no multiple of `lanes`.
  bool walks_group_linearly = false;
  /// If not empty, the lanes' states are interleaved field by field. Otherwise they follow each
  /// other.
  std::vector<StateField> state_fields;
  /// The state holds only atomic updates, so each block may finish its own total.
  bool delivers_by_block = false;
  /// The sizes of the spans that are reduced in place, by their pointers' offsets in the closure.
  llvm::SmallDenseMap<std::uint32_t, std::uint64_t> span_bytes;
  bool streams = false;

  LaunchPlan plan;
  std::vector<Remark> remarks;

  /// Whether a run at either end of a row may hold fewer than `lanes` work-items.
  bool has_tail() const;
  /// `item`, and `interior` if there is one.
  llvm::SmallVector<llvm::Function*, 2> bodies() const;

  /// The facts of a pointer that the closure holds, and its use. Null for any other value.
  const PointerFact* pointer_fact(const llvm::Value& value) const;
  const ClosureField* field(const llvm::Value& value) const;
  /// The index of a field's fact among the integers or the pointers.
  std::size_t rank_in_kind(const ClosureField& field) const;

  /// Tells the JIT that a work-item would cost so much without what a pass has just done.
  void note_untuned_cost(double cost);
  /// The same for a pass that takes long to compile, which must stop if this returns false.
  bool may_tile(double untuned_cost);

  void remark(Pass pass, bool applied, const llvm::Instruction* where, const llvm::Twine& message);
};

/// The pass that an alternative switches off.
std::optional<Pass> pass_without(Alternative alternative);

/// The innermost line that is the user's own, not a header's, as "file:line". It may be empty.
std::string source_line(const llvm::Instruction& instruction);

std::uint64_t module_flag(const llvm::Module& module, llvm::StringRef name, std::uint64_t fallback);

bool is_multiple_of(const IntegerFact& fact, std::uint64_t power_of_two);

} // namespace cliffless
