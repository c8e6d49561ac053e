// Interval arithmetic. It runs at launches, where llvm::ConstantRange, which multiplies in integers
// on the heap, would cost more than all the rest.
#include "jit/formulas.hpp"

#include <algorithm>
#include <bit>

namespace cliffless {
namespace {

using Wide = __int128;

constexpr Interval nothing{0, -1};

constexpr Interval all_of_width(unsigned bits) {
  const std::int64_t least = sign_extend(std::uint64_t{1} << (bits - 1), bits);
  return {least, ~least};
}

Interval hull(Interval a, Interval b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.least, b.least), std::max(a.greatest, b.greatest)};
}

Interval common(Interval a, Wide least, Wide greatest) {
  least = std::max<Wide>(least, a.least);
  greatest = std::min<Wide>(greatest, a.greatest);
  return least > greatest ? nothing : Interval{std::int64_t(least), std::int64_t(greatest)};
}

/// The exact results of an operation, before they are cut to a width.
struct Exact {
  Exact(Interval interval) : least(interval.least), greatest(interval.greatest) {}
  Exact(std::initializer_list<Wide> values) : least(std::min(values)), greatest(std::max(values)) {}

  Interval cut_to(unsigned bits, bool never_overflows = false) const {
    if (never_overflows) return common(all_of_width(bits), least, greatest);
    const Interval wrapped{sign_extend(least, bits), sign_extend(greatest, bits)};
    const bool is_whole = !wrapped.empty() && least + wrapped.greatest - wrapped.least == greatest;
    return is_whole ? wrapped : all_of_width(bits);
  }

  Wide least, greatest;
};

Exact read_unsigned(Interval a, unsigned bits) {
  if (a.least < 0 && a.greatest >= 0) return {0, zero_extend(UINT64_MAX, bits)};
  return {zero_extend(a.least, bits), zero_extend(a.greatest, bits)};
}

/// For an operation that is monotonic in each operand.
template <typename Operation> Exact at_corners(Exact a, Exact b, Operation operation) {
  return {operation(a.least, b.least), operation(a.least, b.greatest),
          operation(a.greatest, b.least), operation(a.greatest, b.greatest)};
}

Exact quotients(Exact a, Exact b) {
  if (b.least >= 0)
    return at_corners(a, {std::max<Wide>(b.least, 1), std::max<Wide>(b.greatest, 1)},
                      std::divides());
  if (b.greatest < 0) return at_corners(a, b, std::divides());
  return {a.least, a.greatest, -a.least, -a.greatest};
}

Exact remainders(Exact a, Exact b) {
  if (b.least == b.greatest && b.least > 0 && a.least / b.least == a.greatest / b.least)
    return {a.least % b.least, a.greatest % b.least};
  const Wide most = std::max<Wide>({b.greatest - 1, -b.least - 1, 0});
  return {std::clamp<Wide>(a.least, -most, 0), std::clamp<Wide>(a.greatest, 0, most)};
}

/// The least interval of the form [0, 2^n) or [-2^n, 2^n) that holds both.
Interval of_their_bits(Interval a, Interval b) {
  const Interval both = hull(a, b);
  const std::uint64_t most = std::max(both.greatest, ~both.least);
  const auto mask = static_cast<std::int64_t>((std::uint64_t{1} << std::bit_width(most)) - 1);
  return {both.least < 0 ? ~mask : 0, mask};
}

Interval masked(Interval a, Interval b) {
  // Mask off the high bits, or the low ones.
  if (const std::uint64_t mask = b.least; b.least == b.greatest) {
    if (std::has_single_bit(-mask) ||
        (std::has_single_bit(mask + 1) && (a.least & ~mask) == (a.greatest & ~mask)))
      return {a.least & b.least, a.greatest & b.least};
  }
  if (a.least < 0 && b.least < 0) return of_their_bits(a, b);
  return {0, std::min(a.least < 0 ? INT64_MAX : a.greatest, b.least < 0 ? INT64_MAX : b.greatest)};
}

/// The values of `a` that are in a relation to some value of `b`.
Interval limited(Interval a, std::int64_t relation, Interval b) {
  const bool less = relation & is_less, greater = relation & is_greater;
  const int gap = relation & is_equal ? 0 : 1;
  if (less && greater) {
    if (gap == 0 || b.least != b.greatest) return a;
    return common(a, Wide{a.least} + (a.least == b.least),
                  Wide{a.greatest} - (a.greatest == b.least));
  }
  const auto in_signed_order = [&](Interval part) {
    return common(part, less ? INT64_MIN : Wide{b.least} + gap,
                  greater ? INT64_MAX : Wide{b.greatest} - gap);
  };
  if (!(relation & as_unsigned)) return in_signed_order(a);
  // Without a sign, the negative numbers come after all others.
  const Interval low = common(a, 0, INT64_MAX), high = common(a, INT64_MIN, -1);
  if (b.least >= 0) return hull(in_signed_order(low), greater ? high : nothing);
  if (b.greatest < 0) return hull(less ? low : nothing, in_signed_order(high));
  return a;
}

Interval compared(Interval a, std::int64_t relation, Interval b) {
  const std::int64_t opposite = relation ^ (is_less | is_equal | is_greater);
  return {limited(a, relation, b).empty() ? 0 : -1, limited(a, opposite, b).empty() ? -1 : 0};
}

Interval progression_from(Interval start, Interval stride, unsigned bits) {
  // A counter of 64 bits is taken not to overflow, but one with strides like these is a hash.
  constexpr std::int64_t longest_stride = std::int64_t{1} << 32;
  const Interval all = all_of_width(bits);
  if (stride.least < -longest_stride || stride.greatest > longest_stride) return all;
  return {stride.least < 0 ? all.least : start.least,
          stride.greatest > 0 ? all.greatest : start.greatest};
}

/// For the usual steps of an address. Nothing if they may overflow, or are other steps.
std::optional<Interval> in_64_bits(Formula::Operation operation, Interval a, Interval b) {
  Interval result{};
  if (operation == Formula::Operation::add &&
      !__builtin_add_overflow(a.least, b.least, &result.least) &&
      !__builtin_add_overflow(a.greatest, b.greatest, &result.greatest))
    return result;
  if (operation == Formula::Operation::mul && a.least >= 0 && b.least >= 0 &&
      !__builtin_mul_overflow(a.greatest, b.greatest, &result.greatest))
    return Interval{a.least * b.least, result.greatest};
  return std::nullopt;
}

Interval exactly(std::int64_t value) { return {value, value}; }

Interval below(std::uint64_t end) { return end == 0 ? nothing : Exact{0, end - 1}.cut_to(64); }

} // namespace

void evaluate_bounds(std::span<const Formula> formulas, const LaunchValues& launch,
                     std::span<Interval> bounds) {
  const auto& [x, y, z] = launch.geometry.global;
  evaluate_bounds(formulas, launch, {below(x), below(y), below(z)}, bounds);
}

void evaluate_bounds(std::span<const Formula> formulas, const LaunchValues& launch,
                     const IdBox& ids, std::span<Interval> bounds) {
  using enum Formula::Operation;
  const Geometry& geometry = launch.geometry;
  const auto divided = [&](std::size_t axis, auto division) {
    if (ids[axis].empty()) return nothing;
    return division(read_unsigned(ids[axis], 64), exactly(launch.group_size(axis))).cut_to(64);
  };
  const auto evaluate = [&](const Formula& formula) -> Interval {
    const auto& [operation, bits, operands, immediate] = formula;
    const Interval all = all_of_width(bits);
    switch (operation) {
    case constant: return exactly(immediate);
    case field: return exactly(launch.field(immediate, bits));
    case global_range: return exactly(geometry.global[immediate]);
    case local_range: return exactly(geometry.local[immediate]);
    case global_id: return ids[immediate];
    case local_id: return divided(immediate, remainders);
    case group_id: return divided(immediate, quotients);
    case any:
    case load: return all;
    default: break;
    }

    const Interval a = bounds[operands[0]], b = bounds[operands[1]];
    if (operation == either) return hull(a, b);
    if (operation == select)
      return hull(a == exactly(0) ? nothing : b,
                  a.least > 0 || a.greatest < 0 ? nothing : bounds[operands[2]]);
    if (a.empty() || (operand_count(operation) == 2 && b.empty())) return nothing;
    if (const std::optional<Interval> plain = in_64_bits(operation, a, b);
        plain && plain->least >= all.least && plain->greatest <= all.greatest)
      return *plain;

    const auto shifted = [&](Exact value, auto shift, bool never_overflows = false) {
      const Interval counts = common(b, 0, bits - 1);
      return counts.empty() ? all : at_corners(value, counts, shift).cut_to(bits, never_overflows);
    };
    const auto left = [](Wide value, Wide count) { return value << count; };
    const auto right = [](Wide value, Wide count) { return value >> count; };
    switch (operation) {
    case element: return a.least == a.greatest ? exactly(launch.field(a.least, bits)) : all;
    case add:
      return Exact{Wide{a.least} + b.least, Wide{a.greatest} + b.greatest}.cut_to(bits, immediate);
    case sub:
      return Exact{Wide{a.least} - b.greatest, Wide{a.greatest} - b.least}.cut_to(bits, immediate);
    case mul: return at_corners(a, b, std::multiplies()).cut_to(bits, immediate);
    case udiv: return quotients(read_unsigned(a, bits), read_unsigned(b, bits)).cut_to(bits);
    case urem: return remainders(read_unsigned(a, bits), read_unsigned(b, bits)).cut_to(bits);
    case sdiv: return quotients(a, b).cut_to(bits);
    case srem: return remainders(a, b).cut_to(bits);
    case shl: return shifted(a, left, immediate);
    case lshr: return shifted(read_unsigned(a, bits), right);
    case ashr: return shifted(a, right);
    case bit_and: return masked(a, b);
    case bit_or:
    case bit_xor:
      if (operation == bit_xor && b == exactly(-1)) return {~a.greatest, ~a.least};
      return of_their_bits(a, b);
    case resize: return Exact(a).cut_to(bits);
    case zext: return read_unsigned(a, formulas[operands[0]].bits).cut_to(bits);
    case compare: return compared(a, immediate, b);
    case progression: return immediate ? progression_from(a, b, bits) : all;
    case limit: return limited(a, immediate, b);
    case limit_low: {
      const bool is_all_low = Exact(a).cut_to(formulas[operands[1]].bits) == a;
      return is_all_low ? common(a, b.least, b.greatest) : a;
    }
    default: return all;
    }
  };
  for (std::size_t i = 0; i < formulas.size(); ++i) bounds[i] = evaluate(formulas[i]);
}

} // namespace cliffless
