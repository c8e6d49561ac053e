// Loops that may run until another work-item, or the host, ends them.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace cliffless {

/// An atomic or volatile read in a loop, which may thus run until another thread ends it. Or null.
const llvm::Instruction* find_spin_wait(const llvm::Function& function,
                                        const llvm::LoopInfo& loops);

/// The same, but only if the loop might never end while its work-item runs in lock step with the
/// others of its group. Loops must be in LoopSimplify form.
const llvm::Instruction* find_wait_for_lane(const llvm::Function& function,
                                            const llvm::LoopInfo& loops,
                                            const llvm::DominatorTree& dominators);

} // namespace cliffless
