#pragma once

#include "compiler/interface/addresses.hpp"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>

#include <map>

namespace cliffless {

/// Holds each formula once. When it is full, every new one is `any`.
class FormulaSet {
public:
  using Index = Formula::Index;
  using Operation = Formula::Operation;

  struct Traits {
    bool varies = false;  ///< Between work-items, between iterations of a loop, or with memory.
    bool has_ids = false; ///< It varies for another reason than memory.
    bool has_loaded_offset = false; ///< As Addresses::Access has it.
    bool is_exact = false;          ///< The closure and the contents of memory decide its value.
  };

  FormulaSet() : anything_(any(64)) {}

  Index add(Operation operation, unsigned bits, std::array<Index, 3> operands,
            std::int64_t immediate = 0) {
    const Formula formula{operation, std::uint8_t(bits), operands, immediate};
    if (const auto found = indices_.find(formula); found != indices_.end()) return found->second;
    if (formulas_.size() == std::numeric_limits<Index>::max()) return anything_;
    traits_.push_back(traits_of(formula));
    formulas_.push_back(formula);
    return indices_[formula] = formulas_.size() - 1;
  }

  Index constant(std::int64_t value) { return add(Operation::constant, 64, {}, value); }
  Index any(unsigned bits, Index example) { return add(Operation::any, bits, {example}); }
  Index any(unsigned bits) { return any(bits, constant(Formula::plausible_index)); }

  const Traits& traits(Index index) const { return traits_[index]; }

  /// Those that the roots need. It renumbers the roots to match.
  std::vector<Formula> needed_by(llvm::ArrayRef<Index*> roots) const {
    std::vector<Formula> needed;
    llvm::DenseMap<unsigned, Index> numbers;
    const auto renumber = [&](const auto& self, Index& index) -> void {
      if (!numbers.contains(index)) {
        Formula formula = formulas_[index];
        for (unsigned i = 0; i < operand_count(formula.operation); ++i)
          self(self, formula.operands[i]);
        numbers[index] = needed.size();
        needed.push_back(formula);
      }
      index = numbers[index];
    };
    for (Index* root : roots) renumber(renumber, *root);
    return needed;
  }

private:
  Traits traits_of(const Formula& formula) const {
    using enum Operation;
    const Operation operation = formula.operation;
    bool is_exact = operation <= field || (operation >= element && operation <= select);
    for (unsigned i = 0; i < operand_count(operation); ++i)
      is_exact &= traits_[formula.operands[i]].is_exact;
    if (operation == load) return {true, !formula.immediate, formula.immediate != 0, is_exact};
    const bool is_own = (operation >= global_id && operation <= any) || operation == either ||
                        operation == progression;
    Traits traits{is_own, is_own, false, is_exact};
    const bool only_limits = operation == limit || operation == limit_low;
    const bool is_product = (operation == mul || operation == shl) &&
                            formulas_[formula.operands[1]].operation != Operation::constant;
    for (unsigned i = 0; i < (only_limits ? 1 : operand_count(operation)); ++i) {
      const Traits& operand = traits_[formula.operands[i]];
      const bool is_summand = operation == select ? i > 0 : i == 0 || operation == add;
      traits.varies |= operand.varies;
      traits.has_ids |= operand.has_ids;
      traits.has_loaded_offset |= operand.has_loaded_offset && is_summand && !is_product;
    }
    return traits;
  }

  std::vector<Formula> formulas_;
  std::vector<Traits> traits_;
  std::map<Formula, Index> indices_;
  const Index anything_;
};

} // namespace cliffless
