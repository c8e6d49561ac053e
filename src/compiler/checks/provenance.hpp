#pragma once

#include "compiler/checks/check_builder.hpp"

#include <llvm/IR/ValueHandle.h>

namespace cliffless::check {

/// Finds the bounds of the object that a pointer was derived from, wherever it has got to since.
class Provenance {
public:
  /// 64-bit integers that are defined wherever the pointer is.
  struct TaggedBounds {
    llvm::Value *start, *bytes, *tag;
  };

  /// It must come before any check is built.
  Provenance(CheckBuilder& builder, llvm::ArrayRef<llvm::Instruction*> code);

  struct BoundedAddress {
    llvm::TrackingVH<llvm::Value> address;
    TaggedBounds bounds;
  };

  /// The address and the bounds of one of the access's pointers. Moves the builder.
  BoundedAddress locate(llvm::Value* pointer, llvm::Instruction& access);

  /// Whether an access needs no check, as it is at a constant offset in one of the kernel's own
  /// objects, or is our headers' use of one.
  bool is_safe(const llvm::Instruction& access, llvm::Value* pointer, llvm::Value* size) const;

private:
  TaggedBounds of(llvm::Value* pointer);
  TaggedBounds derive(llvm::Value* pointer);
  TaggedBounds of_phi(llvm::PHINode& phi);
  TaggedBounds of_view(llvm::CallInst& view);
  TaggedBounds look_up(llvm::Value* pointer);
  /// Nothing unless the pointer is the start of memory that the runtime does not know of.
  std::optional<TaggedBounds> of_own_object(llvm::Value* pointer);
  /// The same, as if the object were at address 0.
  std::optional<TaggedBounds> extent_of(llvm::Value* pointer);
  std::optional<std::uint64_t> constant_size(llvm::Value* object) const;
  llvm::Value* find(llvm::Value* address, Origin origin);
  llvm::Value* address_of(llvm::Value* pointer);

  CheckBuilder& b_;
  llvm::DenseMap<llvm::Value*, TaggedBounds> known_;
  /// The own objects that a pointer from memory may lead to.
  llvm::SmallVector<llvm::Value*> escaped_;
};

} // namespace cliffless::check
