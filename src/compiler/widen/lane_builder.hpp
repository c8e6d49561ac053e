#pragma once

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/targets/target.hpp"

namespace cliffless {

/// Builds a wide function, and knows what each value of the scalar function has become in it: one
/// scalar for the first lane if it is regular, and otherwise a wide value. The wide form of a
/// scalar is a vector, and that of an aggregate or a vector is an aggregate of its members' wide
/// forms.
class LaneBuilder : public llvm::IRBuilder<> {
public:
  LaneBuilder(llvm::Function& wide, const LaneShapes& shapes, const Target& target);

  const LaneShapes& shapes;
  const Target& target;
  const unsigned lanes;
  /// The lanes that the code being built runs for. Some lane is active, unless that code is safe to
  /// run for none.
  llvm::Value* mask;
  /// The mask before any branch, if a run may be short of work-items.
  llvm::Value* entry_mask = nullptr;
  /// Otherwise each lane calls a math function by itself.
  bool widens_math = true;
  /// Whether addresses that look contiguous are tested for it at run time.
  bool guesses_addresses = true;

  bool all_active() const;
  llvm::Value* any_of_lanes(llvm::Value* lane_mask);
  /// One bit for each lane.
  llvm::Value* bits_of(llvm::Value* lane_mask);
  llvm::Value* first_active_lane();
  llvm::Value* last_active_lane();

  void define(const llvm::Value& scalar, llvm::Value* value) { values_[&scalar] = value; }
  /// Only of a regular value.
  llvm::Value* first(llvm::Value* scalar) const;
  llvm::Value* wide(llvm::Value* scalar);
  /// The scalar itself if it is uniform, for the operands that may be either.
  llvm::Value* wide_unless_uniform(llvm::Value* scalar);
  /// `lane` is an i32.
  llvm::Value* in_lane(llvm::Value* scalar, llvm::Value* lane);

  llvm::Type* wide_type(llvm::Type* scalar) const;
  /// <0, stride, 2 * stride, ...>
  llvm::Constant* steps(llvm::Type* element, std::int64_t stride) const;
  /// A masked load from one address, or a gather from a vector of them. The other lanes are zero:
  /// LLVM 22's code generator loses a freeze of such a load, so they would not keep one value.
  llvm::CallInst* load_lanes(llvm::Type* type, llvm::Value* address, llvm::Align alignment,
                             llvm::Value* lanes);
  /// A select of wide values of any type.
  llvm::Value* blend(llvm::Value* condition, llvm::Value* if_true, llvm::Value* if_false);

  using ValueEmitter = llvm::function_ref<llvm::Value*()>;
  using LaneEmitter = llvm::function_ref<llvm::Value*(llvm::Value* lane)>;

  /// Emits a branch, and returns what its two sides return, which may be null.
  llvm::Value* choose(llvm::Value* condition, ValueEmitter then, ValueEmitter otherwise,
                      Odds odds = Odds::even);
  /// Emits `all` for the case that every lane is active, and `some` for the others.
  llvm::Value* if_all_active(ValueEmitter all, ValueEmitter some);
  /// Runs `emit` for each active lane in turn, and collects its results, which are of type
  /// `result`.
  llvm::Value* for_active_lanes(llvm::Type* result, LaneEmitter emit);
  /// The same for every lane, without a loop.
  llvm::Value* for_all_lanes(llvm::Type* result, LaneEmitter emit);
  /// Runs a copy of the instruction for each active lane.
  llvm::Value* replicate(llvm::Instruction& instruction);
  /// Inserts a copy of the instruction with other operands.
  llvm::Instruction* copy_with(llvm::Instruction& instruction,
                               llvm::function_ref<llvm::Value*(llvm::Value*)> operand);

private:
  llvm::Value* inactive_lanes(llvm::Intrinsic::ID at_one_end);
  llvm::Value* for_each_lane_if_active(llvm::Type* result, LaneEmitter emit);
  llvm::Value* member(llvm::Value* scalar, unsigned index);
  llvm::Value* splat(llvm::Value* scalar);
  llvm::Value* extract_lane(llvm::Value* wide, llvm::Type* scalar, llvm::Value* lane);
  llvm::Value* insert_lane(llvm::Value* wide, llvm::Value* scalar, llvm::Value* lane);
  llvm::Value* assemble(llvm::Type* type, llvm::function_ref<llvm::Value*(unsigned)> member);

  llvm::DenseMap<const llvm::Value*, llvm::Value*> values_;
};

} // namespace cliffless
