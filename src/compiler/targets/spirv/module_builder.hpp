#pragma once

#include "compiler/targets/spirv/encoding.hpp"

#include <llvm/IR/Constants.h>

#include <map>
#include <set>

namespace cliffless::spirv {

using Id = Word;
using Words = llvm::SmallVector<Word, 6>;

/// The instructions of one part of a module.
class Section {
public:
  /// An operand is a word, an enumerator, a string or Words.
  template <typename... Operands> void add(Op op, const Operands&... operands) {
    const std::size_t start = words_.size();
    words_.push_back(0);
    (append(operands), ...);
    words_[start] = (words_.size() - start) << 16 | static_cast<Word>(op);
  }

  llvm::StringRef bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(Word)};
  }

private:
  void append(const Words& words) { words_.append(words); }
  void append(llvm::StringRef text);
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void append(T word) {
    words_.push_back(static_cast<Word>(word));
  }

  Words words_;
};

/// Holds a module's sections, and declares each type, constant and variable on its first use.
///
/// LLVM's pointers have no element type. Here each is a pointer to bytes, and is cast at an access.
class ModuleBuilder {
public:
  ModuleBuilder();

  Id new_id() { return next_id_++; }
  void require(Capability capability, llvm::StringRef extension = {});

  Id type(llvm::Type* type);
  Id pointer_type(llvm::Type* pointee, unsigned address_space);
  Id function_type(const Words& result_and_parameters);

  /// Of any constant but an expression. For a global it is the variable, which has its own type.
  Id constant(const llvm::Constant& value);
  /// A variable of three 64-bit integers.
  Id built_in(BuiltIn which, llvm::Type* type);

  /// The import of OpenCL.std.
  const Id extended_instructions = 1;
  Section execution_modes, decorations, code;

  std::string finish(Id kernel, llvm::StringRef name) const;

private:
  /// Makes each distinct declaration once. `type` is zero for a declaration of a type.
  Id declare(Op op, Id type, const Words& operands);
  Id variable(const llvm::GlobalVariable& global);
  /// The value of this type that lies at an offset in a global's initializer.
  Id contents(const llvm::GlobalVariable& global, llvm::Type* part, std::uint64_t offset);
  Id address(llvm::Constant& pointer, llvm::Type* word, const llvm::DataLayout& layout);

  Id next_id_ = 2;
  std::set<Capability> capabilities_;
  std::set<llvm::StringRef> extensions_;
  Words local_variables_;
  Section declarations_;
  std::map<std::tuple<Op, Id, Words>, Id> declared_;
  llvm::DenseMap<const llvm::GlobalVariable*, Id> variables_;
  std::map<BuiltIn, Id> built_ins_;
  std::set<Id> computed_; ///< The constants that only the driver can work out.
};

StorageClass storage_class(unsigned address_space);

/// Throws the error for IR that SPIR-V cannot express.
[[noreturn]] void refuse(const llvm::Twine& what);

} // namespace cliffless::spirv
