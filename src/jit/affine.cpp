#include "jit/affine.hpp"

#include <bit>

namespace cliffless {
namespace {

/// Up to this, no sum of products can overflow.
constexpr std::uint64_t greatest_extent = std::uint64_t{1} << 56;

Affine transformed(Affine value, const auto& operation) {
  value.constant = operation(value.constant);
  value.spread = operation(value.spread);
  std::ranges::transform(value.factors, value.factors.begin(), operation);
  return value;
}

Affine times(const Affine& value, Wide factor) {
  Affine product = transformed(value, [&](Wide part) { return part * factor; });
  if (factor < 0) product.constant += std::exchange(product.spread, -product.spread);
  return product;
}

/// Narrows the domain of a value that counts along one axis, given the bounds that it has there.
Affine limited(Affine value, Interval bounds) {
  const auto is_used = [](Wide factor) { return factor != 0; };
  const std::size_t axis = std::ranges::find_if(value.factors, is_used) - value.factors.begin();
  if (axis >= Affine::local || value.factors[axis] != 1 || value.spread != 0 ||
      std::ranges::count_if(value.factors, is_used) > 1)
    return value;
  auto& [least, greatest] = value.domain[axis];
  least = std::clamp<Wide>(bounds.least - value.constant, least, greatest);
  greatest = std::clamp<Wide>(bounds.greatest - value.constant, least, greatest);
  return value;
}

} // namespace

AffineValues::AffineValues(std::span<const Formula> formulas, const LaunchValues& launch,
                           std::span<const Interval> bounds)
    : launch_(launch), values_(formulas.size()) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t range = launch.geometry.global[axis], size = launch.group_size(axis);
    if (range == 0 || range > greatest_extent || range % size != 0) return;
    extents_[Affine::global + axis] = range;
    extents_[Affine::local + axis] = size;
    extents_[Affine::group + axis] = range / size;
  }
  extents_[Affine::column] = extents_[Affine::row] = 1;
  for (std::size_t index = 0; index < formulas.size(); ++index) {
    const Formula& formula = formulas[index];
    const std::optional<Affine>& operand = values_[formula.operands[0]];
    const bool is_limit = formula.operation == Formula::Operation::limit ||
                          formula.operation == Formula::Operation::limit_low;
    std::optional<Affine>& value = values_[index] = without_wrapping(formula);
    if (!value && !bounds.empty())
      value = is_limit && operand ? limited(*operand, bounds[index]) : divided(formula);
    const Wide limit = Wide{1} << (formula.bits - 1);
    if (value && !is_within(*value, -limit, limit - 1)) value.reset();
    if (bounds.empty() || (value && value->has_ids())) continue;
    value = of_number(bounds[index].least);
    value->spread = std::max<Wide>(bounds[index].greatest - value->constant, 0);
  }
}

/// The first divisor is taken for the length of a row.
std::optional<Affine> AffineValues::divided(const Formula& formula) {
  using enum Formula::Operation;
  const Formula::Operation operation = formula.operation;
  const bool is_quotient = operation == udiv || operation == sdiv || operation == lshr;
  if (!is_quotient && operation != urem && operation != srem && operation != bit_and)
    return std::nullopt;
  const Affine &a = *values_[formula.operands[0]], &b = *values_[formula.operands[1]];
  const Affine id = of_id(Affine::global);
  if (a.factors != id.factors || a.constant != 0 || a.spread != 0 || !b.is_constant() ||
      extents_[1] * extents_[2] != 1 || b.constant <= 0 || b.constant >= extents_[0])
    return std::nullopt;

  std::uint64_t length = b.constant;
  if (operation == lshr) length = length < 56 ? std::uint64_t{1} << length : 0;
  if (operation == bit_and) length = std::has_single_bit(length + 1) ? length + 1 : 0;
  if (length == 0 || (extents_[Affine::column] != 1 && extents_[Affine::column] != length))
    return std::nullopt;
  if (length == 1) return is_quotient ? a : of_number(0);
  extents_[Affine::column] = length;
  extents_[Affine::row] = divide_up(extents_[0], length);
  Affine value = of_number(0);
  value.factors[is_quotient ? Affine::row : Affine::column] = 1;
  return value;
}

std::optional<std::pair<Wide, Wide>> AffineValues::bounds_of(const Affine& value) const {
  const auto is_narrow = [](Wide part) { return part == std::int64_t(part); };
  if (!is_narrow(value.constant) || !is_narrow(value.spread) ||
      !std::ranges::all_of(value.factors, is_narrow))
    return std::nullopt;
  Wide least = value.constant, greatest = least + value.spread;
  for (unsigned id = 0; id < Affine::id_count; ++id) {
    const Interval ids =
        id < Affine::local ? value.domain[id] : Interval{0, std::int64_t(extents_[id] - 1)};
    const Wide first = value.factors[id] * ids.least, last = value.factors[id] * ids.greatest;
    least += std::min(first, last);
    greatest += std::max(first, last);
  }
  return std::pair(least, greatest);
}

bool AffineValues::is_within(const Affine& value, Wide least, Wide greatest) const {
  const auto bounds = bounds_of(value);
  return bounds && least <= bounds->first && bounds->second <= greatest;
}

Affine AffineValues::of_number(Wide number) const {
  Affine value{number};
  for (unsigned axis = 0; axis < 3; ++axis) value.domain[axis].greatest = extents_[axis] - 1;
  return value;
}

Affine AffineValues::of_id(unsigned id) const {
  Affine value = of_number(0);
  const unsigned axis = id % 3;
  value.factors[extents_[id] == extents_[axis] ? axis : id] = extents_[id] > 1;
  return value;
}

Affine AffineValues::sum(Affine a, const Affine& b) const {
  a.constant += b.constant;
  a.spread += b.spread;
  for (unsigned id = 0; id < Affine::id_count; ++id) a.factors[id] += b.factors[id];
  const auto join = [&](unsigned inner, unsigned outer, unsigned axis) {
    if (a.factors[outer] != a.factors[inner] * extents_[inner]) return;
    a.factors[axis] += std::exchange(a.factors[inner], 0);
    a.factors[outer] = 0;
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    auto& [least, greatest] = a.domain[axis];
    least = std::clamp(b.domain[axis].least, least, greatest);
    greatest = std::clamp(b.domain[axis].greatest, least, greatest);
    join(Affine::local + axis, Affine::group + axis, axis);
  }
  join(Affine::column, Affine::row, 0);
  return a;
}

std::optional<Affine> AffineValues::without_wrapping(const Formula& formula) const {
  using enum Formula::Operation;
  const std::int64_t immediate = formula.immediate;
  const auto in_groups = [&](const Affine& value) {
    return launch_.geometry.local[0] != 0 ? std::optional(value) : std::nullopt;
  };
  switch (formula.operation) {
  case constant: return of_number(immediate);
  case field: return of_number(launch_.field(immediate, formula.bits));
  case global_range: return of_number(extents_[immediate]);
  case global_id: return of_id(immediate);
  case local_range: return in_groups(of_number(extents_[Affine::local + immediate]));
  case local_id: return in_groups(of_id(Affine::local + immediate));
  case group_id: return in_groups(of_id(Affine::group + immediate));
  default: break;
  }
  const std::optional<Affine>& a = values_[formula.operands[0]];
  if (!a || formula.operation == resize) return a;
  if (formula.operation == zext) return is_within(*a, 0, INT64_MAX) ? a : std::nullopt;
  if (operand_count(formula.operation) != 2 || !values_[formula.operands[1]]) return std::nullopt;
  return combined(formula, *a, *values_[formula.operands[1]]);
}

std::optional<Affine> AffineValues::combined(const Formula& formula, const Affine& a,
                                             const Affine& b) const {
  using enum Formula::Operation;
  const Formula::Operation operation = formula.operation;
  if (operation == add || operation == sub) return sum(a, times(b, operation == add ? 1 : -1));
  if (operation == mul && a.is_constant()) return times(b, a.constant);
  if (!b.is_constant()) return std::nullopt;
  const Wide number = b.constant;
  if (operation == mul) return times(a, number);
  if (operation == bit_and && std::has_single_bit(std::uint64_t(number + 1)) &&
      is_within(a, 0, number))
    return a;
  if (number < 0 || number >= std::min<int>(formula.bits, 63)) return std::nullopt;
  const Wide power = Wide{1} << number;
  if (operation == shl) return times(a, power);
  const Affine rest = transformed(a, [&](Wide part) { return part % power; });
  if (operation != ashr || rest.has_ids() || rest.constant != 0) return std::nullopt;
  return transformed(a, [&](Wide part) { return part / power; });
}

} // namespace cliffless
