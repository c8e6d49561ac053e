// Interprets a kernel for one work-item, without any memory.
//
// Indices and conditions are computed from the ids and the closure. Each loop is visited in one
// iteration only, which stands for all. What the kernel loads is made up, but equal addresses give
// equal values, so `a[n[0] + i]` still moves in step with `i` and `a[n[i]]` does not.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>

namespace cliffless {

/// An integer or a floating-point number. A pointer is a 64-bit integer.
struct TracedValue {
  llvm::Constant* constant = nullptr;
  bool is_guess = false;

  std::int64_t integer() const;
};

using Bindings = llvm::DenseMap<const llvm::Value*, TracedValue>;

/// Addresses are made up too. Each array has a segment of its own, and segment 0 is all memory that
/// is private, local or constant.
inline constexpr unsigned segment_bits = 44;
inline std::uint64_t segment_of(std::int64_t address) {
  return std::uint64_t(address + (std::int64_t{1} << (segment_bits - 1))) >> segment_bits;
}
/// The segments of pointers that the kernel loads start here.
inline constexpr std::uint64_t first_loaded_segment = 1 << 16;

std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b);

class ItemTrace {
public:
  struct Iterations {
    std::uint64_t count = 0, visited = 0;
    bool is_guess = false;
  };
  /// Chooses the iteration to visit, given how many there are.
  using Choice = llvm::function_ref<std::uint64_t(const llvm::Loop&, std::uint64_t count)>;

  /// `blocks` has each block before its successors, back edges aside. The loops must be in
  /// LoopSimplify and LCSSA form.
  ItemTrace(llvm::ArrayRef<llvm::BasicBlock*> blocks, const llvm::LoopInfo& loops,
            Bindings parameters, Choice choose);

  /// How often the work-item runs the block. A branch on a guess goes half each way.
  double frequency(const llvm::BasicBlock* block) const { return frequencies_.lookup(block); }
  Iterations iterations(const llvm::Loop* loop) const { return visits_.lookup(loop).iterations; }
  TracedValue value(llvm::Value* value) { return evaluate(value, nullptr, 0); }

private:
  /// One iteration of a loop, tried before the trace enters it.
  struct Trial {
    const llvm::Loop* loop;
    Bindings values;
  };

  struct Visit {
    Iterations iterations;
    double entries = 0;
    const llvm::BasicBlock* exit = nullptr; ///< The block that ends the loop, if that is known.
  };

  TracedValue evaluate(llvm::Value* value, Trial* trial, unsigned depth);
  TracedValue compute(llvm::Instruction& instruction, Trial* trial, unsigned depth);
  TracedValue merge(llvm::PHINode& phi, unsigned depth);

  void enter(const llvm::Loop& loop, Choice choose);
  Visit count_iterations(const llvm::Loop& loop, llvm::SmallVectorImpl<Trial>& trials);
  std::optional<bool> leaves(llvm::BasicBlock& exiting, Trial& trial);
  std::optional<std::uint64_t> last_iteration(llvm::BasicBlock& exiting,
                                              llvm::MutableArrayRef<Trial> trials);
  static Trial iteration_of(llvm::ArrayRef<Trial> trials, std::uint64_t iteration);
  void leave(llvm::BasicBlock& block);

  const llvm::LoopInfo& loops_;
  Bindings values_;
  llvm::DenseMap<const llvm::BasicBlock*, double> frequencies_;
  llvm::DenseMap<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>, double> flows_;
  llvm::DenseMap<const llvm::Loop*, Visit> visits_;
};

} // namespace cliffless
