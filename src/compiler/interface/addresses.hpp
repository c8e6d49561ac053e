// The addresses that a kernel forms from the pointers of its closure, as formulas that a launch can
// evaluate. A pointer may lie outside the memory that it is for, as `slab - first` does, so only
// these tell which allocation it leads to.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace cliffless {

/// The outcomes for which a comparison is true, as a set of bits.
enum Relation : std::uint8_t { is_less = 1, is_equal = 2, is_greater = 4, as_unsigned = 8 };

/// One integer or pointer. It is kept sign-extended, so `true` is -1.
struct Formula {
  enum class Operation : std::uint8_t {
    constant,
    field,        ///< Of the closure, at the offset `immediate`.
    global_range, ///< This and the next four are along the axis `immediate`.
    local_range,
    global_id,
    local_id,
    group_id,
    any,     ///< Any value, such as a.
    element, ///< Of an array in the closure, at the offset a.
    load, ///< From the address a, through the pointer b. `immediate`: all work-items load the same.
    add,  ///< For this and the next two, `immediate` says that signed overflow cannot happen.
    sub,
    mul,
    udiv,
    sdiv,
    urem,
    srem,
    shl,
    lshr,
    ashr,
    bit_and,
    bit_or,
    bit_xor,
    resize,      ///< Truncates a, or extends its sign.
    zext,        ///< Extends a with zeros.
    compare,     ///< Whether a is in the Relation `immediate` to b.
    select,      ///< a ? b : c
    either,      ///< a or b.
    progression, ///< a + n * b for any n >= 0. `immediate` is as for a sum.
    limit,       ///< a, which is known to be in the Relation `immediate` to b.
    limit_low,   ///< a, whose low bits are known to be b.
  };
  /// Of an earlier formula.
  using Index = std::uint16_t;

  /// Stands in for a value that is not known. It suits arrays that count from 0 and from 1.
  static constexpr std::int64_t plausible_index = 1;

  Operation operation = Operation::constant;
  std::uint8_t bits = 64;
  std::array<Index, 3> operands{}; ///< Called a, b and c above.
  std::int64_t immediate = 0;

  auto operator<=>(const Formula&) const = default;
};

constexpr unsigned operand_count(Formula::Operation operation) {
  using enum Formula::Operation;
  if (operation < any) return 0;
  if (operation == any || operation == element || operation == resize || operation == zext)
    return 1;
  return operation == select ? 3 : 2;
}

struct Addresses {
  /// The accesses through one pointer that start at constant distances from one address.
  struct Access {
    std::int64_t least = 0, greatest = 0; ///< Those distances.
    std::uint32_t pointer = 0;            ///< Where it lies in the closure.
    Formula::Index address = 0;
    Formula::Index condition = 0; ///< The same for all work-items. If it is false, none gets here.
    /// A value that all work-items load alike is added to the address, as a shift would be.
    bool has_loaded_offset = false;
    bool writes = false;          ///< One of them may.
    std::uint32_t most_bytes = 0; ///< That one of them covers. UINT32_MAX if that is not known.
    /// How many bytes from the distance `least` on every work-item is sure to store.
    std::uint32_t stored_bytes = 0;
  };

  std::vector<Formula> formulas;
  /// In the order of their pointers. A pointer that has none is not shifted.
  std::vector<Access> accesses;
  /// The formulas of the fields, if those and the range decide all the rest.
  std::optional<std::vector<Formula::Index>> inputs{};
};

} // namespace cliffless
