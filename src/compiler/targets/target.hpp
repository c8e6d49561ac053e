// All that the compiler knows of an instruction set. A pass asks a target for a property, or lets
// it lower something, and never asks which target it is.
#pragma once

#include "compiler/interface/target_description.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Target/TargetMachine.h>

namespace cliffless {

struct Kernel;

/// A new target derives from SimdTarget or SimtTarget, and is registered in target_list.cpp. An
/// object serves one compilation, on the thread that made it.
class Target : public TargetDescription {
public:
  Target(const Target&) = delete;
  virtual ~Target() = default;

  bool is_simd() const { return model == Model::simd; }

  /// Null if LLVM does not generate the code. The IR then keeps the data layout of the host.
  llvm::TargetMachine* const machine;

  /// Widened lanes compute and access memory as vectors, and masks switch some off. Otherwise each
  /// lane has scalar instructions of its own.
  bool has_vector_lanes = false;
  unsigned vector_registers = 0;
  /// Masks have registers of their own, so that any access may be masked.
  bool has_mask_registers = false;
  /// The narrowest element that a vector load or store can mask.
  std::int64_t narrowest_masked_element = INT64_MAX;
  /// The same for permute().
  std::int64_t narrowest_permuted_element = INT64_MAX;
  /// It has stores that bypass the caches.
  bool has_streaming_stores = false;
  /// Our own code for the hot math functions beats the target's library.
  bool prefers_inline_math = false;
  /// For the tables in which a CPU thread or a block collects atomic updates.
  std::uint64_t most_table_bytes = 16 << 10;
  /// It can merge the updates that mark_shared_address() has marked.
  bool merges_updates_in_sub_groups = false;
  /// The threads of a warp, if that may hold sub-groups that wait for each other. Otherwise zero.
  unsigned threads_in_shared_warp = 0;
  /// Where the pointers that come from the host point.
  unsigned global_address_space = 0;
  llvm::Align closure_alignment;
  /// For a file that holds what emit() returns.
  llvm::StringRef code_extension = "o";

  /// Gives operations whose meaning depends on the target their own form, before any other pass.
  virtual void adapt(Kernel&) const {}
  /// Element i of the result is `table[indices[i]]`. All three are one register of integers.
  virtual llvm::Value* permute(llvm::IRBuilderBase&, llvm::Value* /*table*/,
                               llvm::Value* /*indices*/) const {
    llvm_unreachable("the target has no such element");
  }
  /// Adds the functions of launch_plan.hpp around the kernel's bodies, and lowers what work-items
  /// do together.
  virtual void build_entry_points(Kernel& kernel) const = 0;
  /// Lowers the calls of ir/output.hpp.
  virtual void lower_output(llvm::Module& module) const = 0;
  /// Replaces the calls of math/math.hpp, of any width, by the target's math library. Bodies that
  /// it links in are internal and marked always-inline.
  virtual void lower_math(llvm::Module& module) const = 0;
  /// Runs LLVM's optimisations on the finished entry points.
  virtual void polish(Kernel& kernel) const = 0;
  /// Runs the passes that any other would undo, just before code generation.
  virtual void run_late_passes(Kernel& kernel) const = 0;

  enum class Format : bool { loadable, assembly };
  virtual std::string emit(llvm::Module& module, Format format) const = 0;

protected:
  Target(const TargetDescription& description, llvm::TargetMachine* machine)
      : TargetDescription(description), machine(machine) {}
};

} // namespace cliffless
