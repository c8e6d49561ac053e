// The parts of widening. control_flow.cpp explains the whole.
#pragma once

#include "optimizer/widen/lane_builder.hpp"

namespace cliffless {

/// Emits the blocks of the scalar function, under the builder's mask.
void widen_control_flow(LaneBuilder& builder);

/// Emits a block's instructions, without its phis and its terminator.
void widen_instructions(LaneBuilder& builder, llvm::BasicBlock& block);

/// For an address that is not uniform.
llvm::Value* widen_load(LaneBuilder& builder, llvm::LoadInst& load);
void widen_store(LaneBuilder& builder, llvm::StoreInst& store);

/// Stores of one block that together write whole neighbouring records, by rising address. All of
/// them can wait for the last.
using RecordStores = llvm::SmallVector<llvm::StoreInst*, 4>;
llvm::SmallVector<RecordStores> find_record_stores(const LaneShapes& shapes,
                                                   llvm::BasicBlock& block);
void widen_record_stores(LaneBuilder& builder, const RecordStores& stores);

} // namespace cliffless
