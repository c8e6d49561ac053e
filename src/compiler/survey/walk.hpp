// Follows one work-item through a kernel, without running it and without any memory.
//
// Indices and conditions are computed from the ids and the closure. Each loop is visited in one
// round only, which stands for all. What the kernel loads is made up, but equal addresses give
// equal values, so `a[n[0] + i]` still moves in step with `i` and `a[n[i]]` does not.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>

namespace cliffless {

/// An integer or a floating-point number. A pointer is a 64-bit integer.
struct Known {
  llvm::Constant* constant = nullptr;
  bool is_guess = false;

  std::int64_t integer() const;
};

using Bindings = llvm::DenseMap<const llvm::Value*, Known>;

/// Addresses are made up too. Each array has a zone of its own, and zone 0 is all memory that is
/// private, local or constant.
inline constexpr unsigned zone_bits = 44;
inline std::uint64_t zone_of(std::int64_t address) {
  return std::uint64_t(address + (std::int64_t{1} << (zone_bits - 1))) >> zone_bits;
}
/// The zones of pointers that the kernel loads start here.
inline constexpr std::uint64_t first_loaded_zone = 1 << 16;

std::uint64_t mixed(std::uint64_t a, std::uint64_t b);

class Walk {
public:
  struct Rounds {
    std::uint64_t count = 0, visited = 0;
    bool is_guess = false;
  };
  /// Chooses the round to visit, given how many there are.
  using Choice = llvm::function_ref<std::uint64_t(const llvm::Loop&, std::uint64_t count)>;

  /// `blocks` has each block before its successors, back edges aside. The loops must be in
  /// LoopSimplify and LCSSA form.
  Walk(llvm::ArrayRef<llvm::BasicBlock*> blocks, const llvm::LoopInfo& loops, Bindings parameters,
       Choice choose);

  /// How often the work-item runs the block. A branch on a guess goes half each way.
  double frequency(const llvm::BasicBlock* block) const { return frequencies_.lookup(block); }
  Rounds rounds(const llvm::Loop* loop) const { return visits_.lookup(loop).rounds; }
  Known value(llvm::Value* value) { return evaluate(value, nullptr, 0); }

private:
  /// One round of a loop, tried before the walk enters it.
  struct Trial {
    const llvm::Loop* loop;
    Bindings values;
  };

  struct Visit {
    Rounds rounds;
    double entries = 0;
    const llvm::BasicBlock* exit = nullptr; ///< The block that ends the loop, if that is known.
  };

  Known evaluate(llvm::Value* value, Trial* trial, unsigned depth);
  Known compute(llvm::Instruction& instruction, Trial* trial, unsigned depth);
  Known merge(llvm::PHINode& phi, unsigned depth);

  void enter(const llvm::Loop& loop, Choice choose);
  Visit count_rounds(const llvm::Loop& loop, llvm::SmallVectorImpl<Trial>& trials);
  std::optional<bool> leaves(llvm::BasicBlock& exiting, Trial& trial);
  std::optional<std::uint64_t> last_round(llvm::BasicBlock& exiting,
                                          llvm::MutableArrayRef<Trial> trials);
  static Trial round_of(llvm::ArrayRef<Trial> trials, std::uint64_t round);
  void leave(llvm::BasicBlock& block);

  const llvm::LoopInfo& loops_;
  Bindings values_;
  llvm::DenseMap<const llvm::BasicBlock*, double> frequencies_;
  llvm::DenseMap<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>, double> flows_;
  llvm::DenseMap<const llvm::Loop*, Visit> visits_;
};

} // namespace cliffless
