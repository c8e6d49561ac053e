// The parts of widening. control_flow.cpp explains the whole.
#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/widen/lane_builder.hpp"

namespace cliffless {

/// The whole, as a step of the pipeline.
void widen(Kernel& kernel);

/// Replaces what branches leave to one lane by calls, and returns the functions that they call.
llvm::SmallVector<llvm::Function*> outline_lone_lanes(Kernel& kernel, llvm::Function& body);

/// Emits the blocks of the scalar function, under the builder's mask.
void widen_control_flow(LaneBuilder& builder);

/// Emits a block's instructions, without its phis and its terminator.
void widen_instructions(LaneBuilder& builder, llvm::BasicBlock& block);

/// For an address that is not uniform.
llvm::Value* widen_load(LaneBuilder& builder, llvm::LoadInst& load);
void widen_store(LaneBuilder& builder, llvm::StoreInst& store);

llvm::Value* gather(LaneBuilder& builder, llvm::LoadInst& load);
/// Scalar stores, in the order of the lanes.
llvm::Value* scatter_by_indices(LaneBuilder& builder, llvm::StoreInst& store);
/// The same for an update whose result is unused. Each address keeps its array, and so its space.
llvm::Value* update_by_indices(LaneBuilder& builder, llvm::AtomicRMWInst& update);
/// Makes a load or store with a varying address as a few contiguous ones, if at run time it can.
llvm::Value* access_by_pieces_or(LaneBuilder& builder, llvm::Instruction& access,
                                 LaneBuilder::ValueEmitter otherwise);
/// Makes a load or store lane by lane, if at run time branches have left very few of them active.
llvm::Value* access_by_few_lanes_or(LaneBuilder& builder, llvm::Instruction& access,
                                    LaneBuilder::ValueEmitter otherwise);
/// Of one line, for reading.
void emit_prefetch(llvm::IRBuilderBase& builder, llvm::Value* address);
/// A prefetch of each line that the lanes name, or else one for each lane.
llvm::Value* widen_prefetch(LaneBuilder& builder, llvm::CallInst& prefetch);
/// Gives a wide access what is known of the scalar one's aliases.
llvm::Instruction* with_alias_metadata(llvm::Instruction* wide, const llvm::Instruction& scalar);

/// A load or store of a whole vector by each lane, as blocks that are transposed in registers.
llvm::Value* load_transposed(LaneBuilder& builder, llvm::LoadInst& load);
void store_transposed(LaneBuilder& builder, llvm::StoreInst& store);
bool can_transpose(const LaneBuilder& builder, const llvm::Instruction& access);

llvm::Value* widen_atomic_update(LaneBuilder& builder, llvm::AtomicRMWInst& update);
llvm::Value* widen_division(LaneBuilder& builder, llvm::BinaryOperator& division);

/// Loads, or stores, of one block that together cover whole neighbouring records.
struct RecordAccesses {
  llvm::SmallVector<llvm::Instruction*, 4> fields; ///< By rising address.

  /// The one that all can move to.
  llvm::Instruction* place() const;
};
llvm::SmallVector<RecordAccesses> find_record_accesses(const LaneBuilder& builder,
                                                       llvm::BasicBlock& block);
void widen_record_accesses(LaneBuilder& builder, const RecordAccesses& record);

} // namespace cliffless
