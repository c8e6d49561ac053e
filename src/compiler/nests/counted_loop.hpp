// Loops whose rounds can be counted before they start, and what their accesses do from round to
// round.
#pragma once

#include "compiler/analysis/evolution.hpp"
#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// The loops of a function as it is now. They must be in LoopSimplify and LCSSA form.
struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function& function)
      : dominators(function), loops(dominators), evolution(function, dominators, loops) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  Evolution evolution;
};

struct Counter {
  llvm::Value* start;
  std::int64_t step;
  bool never_wraps;

  llvm::Value* in_round(llvm::IRBuilderBase& builder, llvm::Value* round) const;
};

class CountedLoop {
public:
  /// Nothing unless the number of rounds is known on entry.
  static std::optional<CountedLoop> of(llvm::Loop& loop, LoopAnalyses& analyses);

  llvm::Loop& loop;
  /// If that is a constant.
  std::optional<std::uint64_t> rounds;
  /// The loads and stores, those of inner loops too.
  llvm::SmallVector<llvm::Instruction*> accesses;

  /// The number of the last round, as an i64 at the end of the preheader.
  llvm::Value* emit_last_round() const;

  /// Nothing unless this phi of the header gains a constant in each round.
  std::optional<Counter> counter(llvm::PHINode& phi) const;

  /// How many bytes an access moves from one round to the next.
  std::optional<std::int64_t> stride(const Kernel& kernel, llvm::Instruction& access) const;
  /// Whether the address in the first round is so aligned for every work-item.
  bool starts_aligned(const Kernel& kernel, llvm::Instruction& access, llvm::Align alignment) const;
  /// Whether memory is only touched by plain loads and stores, and no round touches a byte that
  /// another writes.
  bool has_independent_rounds(const Kernel& kernel) const;
  /// Whether this is an innermost loop of plain instructions that only its latch leaves.
  bool can_run_in_chunks() const;
  /// Whether, in such a loop, a load may be made some rounds earlier, or a store later.
  bool can_stage(const Kernel& kernel, llvm::Instruction& access) const;

private:
  struct Walk;

  CountedLoop(llvm::Loop& loop, LoopAnalyses& analyses, const llvm::SCEV* last_round);
  bool has_only_plain_instructions() const;
  std::optional<Walk> walk_of(const Kernel& kernel, llvm::Instruction& access) const;

  LoopAnalyses& analyses_;
  const llvm::SCEV* last_round_;
};

/// Computes a value of a loop anew, for another round and another work-item.
class Rematerializer {
public:
  /// Says whether an instruction before the loop serves as it is.
  using IsAvailable = std::function<bool(const llvm::Instruction&)>;
  using Substitutions = llvm::DenseMap<llvm::Value*, llvm::Value*>;

  Rematerializer(const CountedLoop& loop, IsAvailable is_available)
      : loop_(loop), is_available_(std::move(is_available)) {}

  /// Must be asked before the loop changes.
  bool can_emit(llvm::Value* value);
  /// The other work-item must compute the value in that round. `indices` are its own.
  llvm::Value* emit(llvm::IRBuilderBase& builder, llvm::Value* value, llvm::Value* round,
                    Substitutions indices = Substitutions()) const;

private:
  bool stays(const llvm::Value* value) const;

  const CountedLoop& loop_;
  IsAvailable is_available_;
  llvm::SmallPtrSet<llvm::Value*, 16> possible_;
  llvm::DenseMap<llvm::Value*, Counter> counters_;
};

/// Gives each loop with a constant number of rounds a test that says so, whatever it counts from.
void count_from_zero(llvm::Function& function);

/// Adds a counter from zero to a loop that only its latch leaves, and ends the loop by it.
llvm::PHINode* count_rounds(llvm::BasicBlock& preheader, llvm::BasicBlock& header,
                            llvm::BranchInst& latch, std::uint64_t rounds);

} // namespace cliffless
