#include "compiler/nests/chunks.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {

Chunks::Chunks(const CountedLoop& counted, std::uint64_t length) {
  const Loop& loop = counted.loop;
  BasicBlock *preheader = loop.getLoopPreheader(), *header = loop.getHeader(),
             *old_latch = loop.getLoopLatch(), *exit = loop.getExitBlock();
  Function* function = header->getParent();
  Value* last_round = counted.emit_last_round();

  SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : loop.blocks())
    copies_[block] = blocks.emplace_back(CloneBasicBlock(block, copies_, ".chunk", function));
  remapInstructionsInBlocks(blocks, copies_);
  const auto in_chunk = [&](Value* value) {
    return copies_.count(value) ? &*copies_[value] : value;
  };
  auto* new_header = cast<BasicBlock>(copies_[header]);
  latch = cast<BranchInst>(copies_[old_latch->getTerminator()]);
  const auto block = [&](const char* name) {
    return BasicBlock::Create(header->getContext(), name, function);
  };
  BasicBlock *start = block("chunks"), *top = block("chunk"), *bottom = block("endchunk"),
             *done = block("endchunks"), *rest = block("rest");

  preheader->getTerminator()->eraseFromParent();
  IRBuilder<> builder(preheader);
  Value* step = builder.getInt64(length);
  Value* rounds = builder.CreateAdd(last_round, builder.getInt64(1));
  Value* covered = builder.CreateSub(rounds, builder.CreateURem(rounds, step));
  last_first = builder.CreateSub(covered, step);
  builder.CreateCondBr(builder.CreateIsNotNull(covered), start, rest);
  before = BranchInst::Create(top, start);

  builder.SetInsertPoint(top);
  first = builder.CreatePHI(builder.getInt64Ty(), 2);
  for (PHINode& carried : header->phis()) {
    const auto continued = [&](BasicBlock* at, BasicBlock* entered_from, BasicBlock* resumed_from) {
      PHINode* phi = IRBuilder<>(at).CreatePHI(carried.getType(), 2);
      phi->addIncoming(carried.getIncomingValueForBlock(preheader), entered_from);
      phi->addIncoming(in_chunk(carried.getIncomingValueForBlock(old_latch)), resumed_from);
      return phi;
    };
    cast<PHINode>(copies_[&carried])
        ->setIncomingValueForBlock(preheader, continued(top, start, bottom));
    carried.setIncomingValueForBlock(preheader, continued(rest, preheader, done));
  }
  new_header->replacePhiUsesWith(preheader, top);
  header->replacePhiUsesWith(preheader, rest);
  begin = BranchInst::Create(new_header, top);
  BranchInst::Create(header, rest);

  latch->replaceSuccessorWith(exit, bottom);
  latch->setMetadata(LLVMContext::MD_loop, nullptr);
  offset = count_rounds(*top, *new_header, *latch, length);

  builder.SetInsertPoint(bottom);
  Value* next = builder.CreateAdd(first, step, "", true, true);
  first->addIncoming(builder.getInt64(0), start);
  first->addIncoming(next, bottom);
  end = builder.CreateCondBr(builder.CreateICmpULT(next, covered), top, done);

  builder.SetInsertPoint(done);
  after = builder.CreateCondBr(builder.CreateICmpEQ(covered, rounds), exit, rest);
  for (PHINode& result : exit->phis())
    result.addIncoming(in_chunk(result.getIncomingValueForBlock(old_latch)), done);
}

SmallVector<BasicBlock*> innermost_headers(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  SmallVector<BasicBlock*> headers;
  for (const Loop* loop : loops.getLoopsInPreorder())
    if (loop->isInnermost()) headers.push_back(loop->getHeader());
  return headers;
}

void redirect(Instruction& access, Value* address) {
  address_of(access)->set(address);
  access.dropUnknownNonDebugMetadata();
  setLoadStoreAlignment(&access, Align(access_size(access)));
}

} // namespace cliffless
