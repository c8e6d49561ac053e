// Loads the parts of an integer that is only taken apart, as after vec::as or a bit_cast.
//
//   w = load i64 p;  a = trunc w;  b = trunc (w >> 32)     =>     a = load i32 p;  b = load i32 p +
//   4
//
// The same bytes are read at the same place. Widening then sees the fields of a record, which it
// moves by a few shuffles, and not shifts and truncations of 64-bit lanes. The targets are
// little-endian.
#include "compiler/ir/item_function.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace cliffless {
namespace {

struct Part {
  TruncInst* value;
  std::uint64_t first_bit;
};

/// Empty unless all uses are parts of one size that together cover the integer.
SmallVector<Part> parts_of(LoadInst& load) {
  using namespace PatternMatch;
  SmallVector<Part> parts;
  for (User* user : load.users()) {
    std::uint64_t first_bit = 0;
    if (match(user, m_OneUse(m_LShr(m_Specific(&load), m_ConstantInt(first_bit)))))
      user = user->user_back();
    auto* part = dyn_cast<TruncInst>(user);
    if (!part) return {};
    parts.push_back({part, first_bit});
  }
  std::ranges::sort(parts, {}, &Part::first_bit);
  const auto is_in_place = [&](const auto& numbered) {
    const std::uint64_t bits = numbered.value().value->getType()->getIntegerBitWidth();
    return bits >= 8 && bits * parts.size() == 64 &&
           numbered.value().first_bit == numbered.index() * bits;
  };
  return all_of(enumerate(parts), is_in_place) ? parts : SmallVector<Part>();
}

} // namespace

void split_loads(Function& function) {
  bool has_changed = false;
  for (Instruction* access : loads_and_stores(function)) {
    auto* load = dyn_cast<LoadInst>(access);
    if (!load || !load->isSimple() || !load->getType()->isIntegerTy(64)) continue;
    IRBuilder<> builder(load);
    for (const auto [value, first_bit] : parts_of(*load)) {
      const std::uint64_t offset = first_bit / 8;
      LoadInst* part = builder.CreateAlignedLoad(
          value->getType(),
          builder.CreatePtrAdd(load->getPointerOperand(), builder.getInt64(offset)),
          commonAlignment(load->getAlign(), offset));
      part->copyMetadata(*load, {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias,
                                 LLVMContext::MD_invariant_load});
      value->replaceAllUsesWith(part);
      has_changed = true;
    }
  }
  if (has_changed) erase_dead_code(function);
}

} // namespace cliffless
