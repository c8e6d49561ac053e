#pragma once

#include "compiler/interface/addresses.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cliffless {

/// A part of the closure whose value the optimizer can use.
struct ClosureField {
  enum class Kind : std::uint8_t {
    integer, ///< It feeds an address, a branch, a division or an exponent.
    pointer,
  };

  std::uint32_t offset = 0;
  std::uint8_t size = 0; ///< 1, 2, 4 or 8 bytes.
  Kind kind = Kind::integer;
  /// It may be in an array that a loop walks. As its length is a guess, it may also lie past the
  /// end of the closure.
  bool is_in_array = false;
  /// It points to an array with atomic updates, so it matters whether that is short.
  bool is_updated = false;
};

/// The memory that a kernel can access, through its work-items or its reductions.
struct Reach {
  struct Pointer {
    std::uint32_t offset = 0; ///< In the closure.
    bool read = false, written = false;
    bool in_reduction = false;
    bool may_stride = false; ///< No access shows that it points to a plain array.
  };

  /// Whether work-items may read, or write, through the pointer at this offset in the closure.
  bool may_read(std::uint32_t offset) const { return may(offset, &Pointer::read); }
  bool may_write(std::uint32_t offset) const { return may(offset, &Pointer::written); }
  bool may(std::uint32_t offset, bool Pointer::* access) const {
    return is_unbounded || std::ranges::any_of(pointers, [&](const Pointer& pointer) {
             return pointer.offset == offset && !pointer.in_reduction && pointer.*access;
           });
  }

  std::vector<Pointer> pointers;
  /// It also loads pointers from memory or makes them from integers, so it may reach any
  /// allocation.
  bool is_unbounded = false;
  bool may_stride = false; ///< As some pointer may.
  bool may_wait = false;   ///< A loop polls memory that the host might change.
  bool has_loops = false;
  /// It may synchronize with the host or with another kernel, as one that may wait does.
  bool may_acquire = false;
};

/// Values that a launch can compute before it starts, and that all its work-items share.
struct UniformValues {
  std::vector<Formula> formulas;
  std::vector<Formula::Index> values;
};

/// What a kernel with an unbounded Reach loads from objects. Empty unless that is all its unknown
/// pointers.
struct ObjectValues {
  UniformValues pointers;
  UniformValues integers; ///< Those that feed an address, a branch or a division.
};

/// Why a kernel cannot become a part of a fused one. If it has several, the last counts.
enum class FusionObstacle : std::uint8_t {
  none,
  loop,              ///< A loop accesses memory, and may need a schedule of its own.
  private_memory,    ///< It has large private arrays or reductions, or changes its closure.
  fast_math,         ///< Its bits would depend on its neighbours.
  ordered_reduction, ///< A reduction's bits depend on the order of its terms.
  cooperation,       ///< It has barriers, sub-groups or local memory.
  // With the rest, not even the work-groups of two launches may be interleaved.
  unknown_memory, ///< Reach::is_unbounded.
  effects,        ///< It has atomic or volatile accesses, fences, output or assertions.
};

/// How a kernel can be fused with others.
struct FusionTraits {
  FusionObstacle obstacle = FusionObstacle::none;
  bool has_reductions = false;
  bool indexes_closure = false; ///< It reads more of its closure than fields.
};

/// What a launch needs to know of a kernel to collect its facts, learnt from the kernel's IR.
struct Signature {
  std::vector<ClosureField> fields{};
  /// The kernel asks for local ids, groups or local memory, so the work-group size matters.
  bool uses_groups = false;
  Reach reach{};
  Addresses addresses{};
  ObjectValues objects{};
  /// A work-item's private variables and reductions, and a work-group's own local variables.
  std::uint64_t fixed_bytes = 0;
  /// The latter alone, if a work_group_static is among them.
  std::uint64_t static_local_bytes = 0;
  FusionTraits fusion{};
  /// What not every device can do.
  bool computes_with_double = false, computes_with_half = false, prints = false;
};

} // namespace cliffless
