// Cuts straight code of thousands of instructions into pieces.
//
// LLVM selects and schedules x86 instructions block by block, in a time that grows with the square
// of a block's length. It would join the pieces again unless their addresses were taken.
#include "compiler/targets/x86/lowering.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless::x86 {
namespace {

/// Long enough that little is lost at the cuts, across which nothing is combined.
constexpr unsigned piece_length = 1500;

void cut(BasicBlock& block) {
  // From the end, so that each instruction moves once.
  SmallVector<Instruction*> starts;
  unsigned length = 0;
  for (Instruction& instruction : reverse(block)) {
    if (isa<PHINode, AllocaInst>(instruction)) break;
    if (++length % piece_length == 0) starts.push_back(&instruction);
  }
  for (Instruction* start : starts) BlockAddress::get(block.splitBasicBlock(start, "piece"));
}

} // namespace

void cut_long_blocks(Kernel& kernel) {
  for (Function& function : kernel.module)
    for (BasicBlock& block : make_early_inc_range(function)) cut(block);
}

} // namespace cliffless::x86
