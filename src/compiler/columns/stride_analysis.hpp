// Congruence analysis of addresses: each as  root + stride * i + offset,  for some integer i.
#pragma once

#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pointer_operands.hpp"

#include <map>

namespace cliffless {

struct StridedForm {
  llvm::Value* root = nullptr; ///< Null for an integer, and for an address with several roots.
  std::uint64_t stride = 0;    ///< Zero for a constant.
  std::int64_t offset = 0;

  bool operator==(const StridedForm&) const = default;
};

/// Follows sums, and the phis and selects that join them, so a pointer or an index that a loop
/// steps by whole records keeps its form. The function may gain instructions meanwhile, but must
/// lose none.
class StrideAnalysis {
public:
  explicit StrideAnalysis(llvm::Function& function);

  StridedForm of(llvm::Value* address) const;
  /// Of a phi or a select, or else nothing.
  std::optional<StridedForm> of_join(const llvm::Value* value, Extension extension) const;

  /// Computes (address - root - offset) / record, for a record size that divides the stride.
  llvm::Value* emit_record(llvm::IRBuilderBase& builder, llvm::Value* address,
                           std::uint64_t record);

private:
  using Join = std::pair<const llvm::Value*, Extension>;

  LinearForm form_of(llvm::Value* value, Extension extension) const;
  void collect_joins(const LinearForm& form);
  /// Nothing while a join that it depends on has no form yet.
  std::optional<StridedForm> evaluate(const LinearForm& form) const;
  bool update(llvm::Instruction& join, Extension extension);
  llvm::Value* emit_quotient(llvm::IRBuilderBase& builder, const LinearForm& form,
                             std::uint64_t divisor, std::int64_t offset);
  llvm::Value* quotient_of(llvm::Instruction& join, Extension extension);

  const llvm::DataLayout& layout_;
  llvm::SmallVector<std::pair<llvm::Instruction*, Extension>> joins_;
  std::map<Join, std::optional<StridedForm>> strides_;
  std::map<Join, llvm::Value*> quotients_;
};

/// The values that a phi or a select chooses from.
llvm::SmallVector<llvm::Value*> choices_of(llvm::Instruction& join);

/// Whether the value comes from memory or from a hash, so that neighbours have unrelated ones.
bool is_scattered(const llvm::Value* value, unsigned depth = 0);

} // namespace cliffless
