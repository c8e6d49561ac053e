// Chooses the vectorisation factor: how many work-items run as one. Any number is correct.
#pragma once

#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/kernel.hpp"

namespace cliffless {

inline constexpr unsigned fewest_simd_lanes = 4, most_simd_lanes = 64;

struct LaneChoice {
  unsigned lanes;
  const char* reason = ""; ///< For running scalar.
  const llvm::Instruction* where = nullptr;
  bool is_unsure = false; ///< Another number might be faster.
};

/// A load or a store that is not to private memory.
struct SharedAccess {
  llvm::Instruction* instruction;
  std::uint64_t size;
  std::optional<std::int64_t> stride;
  const llvm::Loop* loop;

  bool is_dense() const { return cliffless::is_dense(stride, *instruction); }
};

llvm::SmallVector<SharedAccess> shared_accesses(llvm::Function& item, const LaneShapes& shapes);
std::uint64_t private_bytes(const Kernel& kernel);

/// A gather or scatter in a divergent loop, if such make the kernel slower in lanes. Or null.
const llvm::Instruction* find_costly_gather(const Kernel& kernel, const LaneShapes& shapes);

LaneChoice choose_simd_lanes(const Kernel& kernel, const LaneShapes& shapes);
LaneChoice choose_simt_lanes(const Kernel& kernel, const LaneShapes& shapes);

} // namespace cliffless
