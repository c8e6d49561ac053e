// Proves that the work-items of a launch, between them, store every byte of a range.
//
// Each stores s bytes at an address a + k1 * id1 + k2 * id2 + ..., where the ids take all values
// below their extents n1, n2, ... independently. That form is exact, as a formula is given up if
// any step is not affine or could wrap around. With the ids in the order of |k|: if the earlier
// ones cover c bytes without a gap and |k| <= c, then the next extends that to c + |k| * (n - 1).
#include "jit/formulas.hpp"

#include <llvm/ADT/SmallVector.h>

#include <bit>

namespace cliffless {
namespace {

using Wide = __int128;

/// The global, the local and the group ids, three of each.
constexpr unsigned id_count = 9;
using Extents = std::array<std::uint64_t, id_count>;

/// An id whose extent is 1 has the factor 0. So all parts fit in 64 bits if all values do.
struct Affine {
  bool is_constant() const { return factors == decltype(factors){}; }

  Affine transformed(const auto& operation) const {
    Affine result{operation(constant)};
    std::ranges::transform(factors, result.factors.begin(), operation);
    return result;
  }

  Affine plus(Affine other) const {
    other.constant += constant;
    for (unsigned id = 0; id < id_count; ++id) other.factors[id] += factors[id];
    return other;
  }

  Affine times(Wide factor) const {
    return transformed([&](Wide part) { return part * factor; });
  }

  /// Nothing if a part needs more than 64 bits.
  std::optional<std::pair<Wide, Wide>> bounds(const Extents& extents) const {
    const auto is_narrow = [](Wide part) { return part == std::int64_t(part); };
    if (!is_narrow(constant) || !std::ranges::all_of(factors, is_narrow)) return std::nullopt;
    Wide least = constant, greatest = constant;
    for (unsigned id = 0; id < id_count; ++id)
      (factors[id] < 0 ? least : greatest) += factors[id] * (extents[id] - 1);
    return std::pair(least, greatest);
  }

  Wide constant = 0;
  std::array<Wide, id_count> factors{};
};

class Evaluator {
public:
  Evaluator(const LaunchValues& launch, const Extents& extents)
      : launch_(launch), extents_(extents) {}

  /// The formulas must come in their order.
  const std::optional<Affine>& add(const Formula& formula) {
    std::optional<Affine> value = without_wrapping(formula);
    const Wide limit = Wide{1} << (formula.bits - 1);
    if (value && !is_within(*value, -limit, limit - 1)) value.reset();
    return values_.emplace_back(value);
  }

private:
  bool is_within(const Affine& value, Wide least, Wide greatest) const {
    const auto bounds = value.bounds(extents_);
    return bounds && least <= bounds->first && bounds->second <= greatest;
  }

  Affine of_id(unsigned id) const {
    Affine value;
    value.factors[id] = extents_[id] > 1;
    return value;
  }

  std::optional<Affine> without_wrapping(const Formula& formula) const {
    using enum Formula::Operation;
    const std::int64_t immediate = formula.immediate;
    const bool has_groups = launch_.geometry.local[0] != 0;
    switch (formula.operation) {
    case constant: return Affine{immediate};
    case field: return Affine{launch_.field(immediate, formula.bits)};
    case global_range: return Affine{extents_[immediate]};
    case global_id: return of_id(immediate);
    case local_range:
      return has_groups ? std::optional(Affine{extents_[3 + immediate]}) : std::nullopt;
    case local_id: return has_groups ? std::optional(of_id(3 + immediate)) : std::nullopt;
    case group_id: return has_groups ? std::optional(of_id(6 + immediate)) : std::nullopt;
    default: break;
    }
    const std::optional<Affine>& a = values_[formula.operands[0]];
    if (!a || formula.operation == resize) return a;
    if (formula.operation == zext) return is_within(*a, 0, INT64_MAX) ? a : std::nullopt;
    if (operand_count(formula.operation) != 2 || !values_[formula.operands[1]]) return std::nullopt;
    return combined(formula, *a, *values_[formula.operands[1]]);
  }

  std::optional<Affine> combined(const Formula& formula, const Affine& a, const Affine& b) const {
    using enum Formula::Operation;
    const Formula::Operation operation = formula.operation;
    if (operation == add || operation == sub) return a.plus(b.times(operation == add ? 1 : -1));
    if (operation == mul && a.is_constant()) return b.times(a.constant);
    if (!b.is_constant()) return std::nullopt;
    const Wide number = b.constant;
    if (operation == mul) return a.times(number);
    if (operation == bit_and && std::has_single_bit(std::uint64_t(number + 1)) &&
        is_within(a, 0, number))
      return a;
    if (number < 0 || number >= std::min<int>(formula.bits, 63)) return std::nullopt;
    const Wide power = Wide{1} << number;
    if (operation == shl) return a.times(power);
    const Affine rest = a.transformed([&](Wide part) { return part % power; });
    if (operation != ashr || !rest.is_constant() || rest.constant != 0) return std::nullopt;
    return a.transformed([&](Wide part) { return part / power; });
  }

  const LaunchValues& launch_;
  const Extents& extents_;
  std::vector<std::optional<Affine>> values_;
};

} // namespace

AddressRange overwritten_by(const Addresses::Access& access, std::span<const Formula> formulas,
                            const LaunchValues& launch) {
  // Up to this, no sum of products above can overflow.
  constexpr std::uint64_t greatest_extent = std::uint64_t{1} << 56;
  Extents extents{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t global = launch.geometry.global[axis], local = launch.group_size(axis);
    if (global == 0 || global > greatest_extent || global % local != 0) return {};
    extents[axis] = global;
    extents[3 + axis] = local;
    extents[6 + axis] = global / local;
  }
  if (access.stored_bytes == 0) return {};
  Evaluator evaluator(launch, extents);
  for (const Formula& formula : formulas.first(access.address)) evaluator.add(formula);
  const std::optional<Affine> address = evaluator.add(formulas[access.address]);
  if (!address) return {};

  llvm::SmallVector<std::pair<Wide, std::uint64_t>, id_count> steps;
  for (unsigned id = 0; id < id_count; ++id) {
    const Wide factor = address->factors[id];
    // A global id is not independent of the other two along its axis.
    if (id >= 3 && factor != 0 && address->factors[id % 3] != 0) return {};
    steps.emplace_back(factor < 0 ? -factor : factor, extents[id]);
  }
  std::ranges::sort(steps);
  Wide covered = access.stored_bytes;
  for (const auto [step, extent] : steps) {
    if (step > covered) return {};
    covered += step * (extent - 1);
  }
  const Wide begin = address->bounds(extents).value_or(std::pair(0, 0)).first + access.least;
  if (begin <= 0 || begin + covered > INT64_MAX) return {};
  return {Address(begin), Address(begin + covered)};
}

} // namespace cliffless
