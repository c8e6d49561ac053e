// Where addresses lie within records: each as  root + stride * i + offset,  for some integer i.
#pragma once

#include "compiler/analysis/linear_form.hpp"

#include <map>

namespace cliffless {

struct Place {
  llvm::Value* root = nullptr; ///< Null for an integer, and for an address with several roots.
  std::uint64_t stride = 0;    ///< Zero for a constant.
  std::int64_t offset = 0;

  bool operator==(const Place&) const = default;
};

/// Follows sums, and the phis and selects that join them, so a pointer or an index that a loop
/// steps by whole records keeps its place. The function may gain instructions meanwhile, but must
/// lose none.
class Places {
public:
  explicit Places(llvm::Function& function);

  Place of(llvm::Value* address) const;
  /// Of a phi or a select, or else nothing.
  std::optional<Place> of_join(const llvm::Value* value, Extension extension) const;

  /// Computes (address - root - offset) / record, for a record size that divides the stride.
  llvm::Value* emit_record(llvm::IRBuilderBase& builder, llvm::Value* address,
                           std::uint64_t record);

private:
  using Join = std::pair<const llvm::Value*, Extension>;

  LinearForm form_of(llvm::Value* value, Extension extension) const;
  void collect_joins(const LinearForm& form);
  /// Nothing while a join that it depends on has no place yet.
  std::optional<Place> evaluate(const LinearForm& form) const;
  bool update(llvm::Instruction& join, Extension extension);
  llvm::Value* emit_quotient(llvm::IRBuilderBase& builder, const LinearForm& form,
                             std::uint64_t divisor, std::int64_t offset);
  llvm::Value* quotient_of(llvm::Instruction& join, Extension extension);

  const llvm::DataLayout& layout_;
  llvm::SmallVector<std::pair<llvm::Instruction*, Extension>> joins_;
  std::map<Join, std::optional<Place>> places_;
  std::map<Join, llvm::Value*> quotients_;
};

/// One access through a pointer operand of an instruction.
struct PointerOperand {
  llvm::Instruction* instruction;
  llvm::Value* address;
  bool writes;
};

/// Every operand through which the function may read or write memory, those of calls included.
llvm::SmallVector<PointerOperand> pointer_operands(llvm::Function& function);

/// Whether an underlying object is where a pointer began, and not a step that hides its origin.
bool is_known_object(const llvm::Value* object);

/// The type that a load, a store or an atomic operation moves. Null for other instructions.
llvm::Type* accessed_type(const llvm::Instruction& instruction);

/// The values that a phi or a select chooses from.
llvm::SmallVector<llvm::Value*> choices_of(llvm::Instruction& join);

/// Whether the value comes from memory or from a hash, so that neighbours have unrelated ones.
bool is_scattered(const llvm::Value* value);

/// Whether the value plainly moves in steps of one, as an id or an index from memory does.
bool has_unit_steps(const llvm::Value* value);

inline std::uint64_t magnitude(std::uint64_t factor) {
  return static_cast<std::int64_t>(factor) < 0 ? -factor : factor;
}

} // namespace cliffless
