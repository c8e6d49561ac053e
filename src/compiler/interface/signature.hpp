#pragma once

#include "compiler/interface/addresses.hpp"

#include <cstdint>
#include <vector>

namespace cliffless {

/// A part of the closure whose value the optimizer can use.
struct ClosureField {
  enum class Kind : std::uint8_t {
    integer, ///< It feeds an address, a branch or a division.
    pointer,
  };

  std::uint32_t offset = 0;
  std::uint8_t size = 0; ///< 1, 2, 4 or 8 bytes.
  Kind kind = Kind::integer;
  bool read = false;    ///< The kernel may read through this pointer.
  bool written = false; ///< The kernel may write through this pointer.
};

/// The memory that a kernel can touch, through its work-items or its reductions.
struct Reach {
  struct Pointer {
    std::uint32_t offset = 0; ///< In the closure.
    bool written = false;
    bool in_reduction = false;
    bool may_stride = false; ///< No access shows that it points to a plain array.
  };

  std::vector<Pointer> pointers;
  bool is_unbounded = false; ///< It uses other pointers than these.
  bool may_stride = false;   ///< As some pointer may.
  bool may_wait = false;     ///< A loop polls memory that the host might change.
  bool has_loops = false;
};

/// What a launch needs to know of a kernel to collect its facts, learnt from the kernel's IR.
struct Signature {
  std::vector<ClosureField> fields;
  /// The kernel loads pointers from memory or makes them from integers, so it may reach any
  /// allocation.
  bool has_hidden_pointers = false;
  /// The kernel asks for local ids, groups or local memory, so the work-group size matters.
  bool uses_groups = false;
  Reach reach{};
  Addresses addresses{};
};

} // namespace cliffless
