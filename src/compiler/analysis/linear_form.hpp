// Integers and addresses as sums:  root + factor * value + factor * value + ... + constant.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cliffless {

/// How a value that is narrower than the sum enters it. A wider one is truncated.
enum class Extension : std::uint8_t { none, sign, zero };

struct Term {
  llvm::Value* value;
  Extension extension;
  std::uint64_t factor;
};

/// Equal to the value that it describes, modulo 2^bits, wherever that value is not poison.
struct LinearForm {
  explicit LinearForm(unsigned bits) : bits(bits) {}

  /// Describes an integer of at most 64 bits, or a pointer in bytes.
  static LinearForm of(llvm::Value* value, const llvm::DataLayout& layout);

  /// Adds factor * value, taken apart as far as possible.
  void add(llvm::Value* value, Extension extension, std::uint64_t factor, unsigned depth = 0);
  std::uint64_t factor_of(const llvm::Value* value) const;

  /// The same modulo 2^32, where more can be taken apart.
  LinearForm low_half() const;

  /// Computes the terms alone, in their order.
  llvm::Value* emit_terms(llvm::IRBuilderBase& builder) const;
  /// Computes the whole. The constant comes last, so that neighbouring addresses share the rest.
  llvm::Value* emit(llvm::IRBuilderBase& builder) const;

  unsigned bits;
  llvm::Value* root = nullptr; ///< Null for an integer.
  llvm::SmallVector<Term, 4> terms;
  std::uint64_t constant = 0;

private:
  bool add_operands(llvm::Instruction& instruction, Extension extension, std::uint64_t factor,
                    unsigned depth);
  bool add_quotient(llvm::Value* dividend, unsigned shift, std::uint64_t factor, unsigned depth);
};

} // namespace cliffless
