#include "jit/formulas.hpp"

#include <functional>

namespace cliffless {
namespace {

/// Sign extension keeps the unsigned order too.
bool holds(std::int64_t a, std::int64_t relation, std::int64_t b) {
  const bool less = relation & as_unsigned ? std::uint64_t(a) < std::uint64_t(b) : a < b;
  return relation & (less ? is_less : a == b ? is_equal : is_greater);
}

std::uint64_t nearest_that_holds(std::uint64_t a, std::int64_t relation, std::uint64_t b) {
  if (holds(a, relation, b)) return a;
  return relation & is_equal ? b : relation & is_greater ? b + 1 : b - 1;
}

/// A sample may be an address that no work-item forms, so only the pointer's own allocation, which
/// lasts as long as the launch, is safe to read.
std::optional<std::uint64_t> peek(const AllocationFinder& memory, std::uintptr_t pointer,
                                  std::uintptr_t address, unsigned bytes) {
  const std::optional<AllocationExtent> own = memory.find(reinterpret_cast<const void*>(pointer));
  if (!own || !own->contains(address) || !own->contains(address + bytes - 1) || address % bytes)
    return std::nullopt;
  return memory.peek(reinterpret_cast<const void*>(address), bytes);
}

} // namespace

bool evaluate_samples(std::span<const Formula> formulas, const LaunchValues& launch,
                      const AllocationFinder& memory, std::span<std::int64_t> samples) {
  return evaluate_samples(formulas, launch, std::bind_front(peek, std::cref(memory)), samples);
}

bool evaluate_samples(std::span<const Formula> formulas, const LaunchValues& launch, Loader loader,
                      std::span<std::int64_t> samples) {
  using enum Formula::Operation;
  const Geometry& geometry = launch.geometry;
  bool saw_shared_values = true;
  const auto evaluate = [&](const Formula& formula) -> std::uint64_t {
    const auto& [operation, bits, operands, immediate] = formula;
    const std::int64_t signed_a = samples[operands[0]], signed_b = samples[operands[1]];
    const std::uint64_t a = signed_a, b = signed_b;
    switch (operation) {
    case constant: return immediate;
    case field: return launch.field(immediate, bits);
    case global_range: return geometry.global[immediate];
    case local_range: return geometry.local[immediate];
    case global_id: return geometry.global[immediate] / 2;
    case local_id: return geometry.global[immediate] / 2 % launch.group_size(immediate);
    case group_id: return geometry.global[immediate] / 2 / launch.group_size(immediate);
    case element: return launch.field(a, bits);
    case load: {
      const std::optional<std::uint64_t> value = loader(b, a, bits / 8);
      saw_shared_values &= value || !immediate;
      return value.value_or(Formula::plausible_index);
    }
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case udiv: return b == 0 ? 0 : zero_extend(a, bits) / zero_extend(b, bits);
    case urem: return b == 0 ? 0 : zero_extend(a, bits) % zero_extend(b, bits);
    case sdiv: return b == 0 || signed_b == -1 ? a * b : signed_a / signed_b;
    case srem: return b == 0 || signed_b == -1 ? 0 : signed_a % signed_b;
    case shl: return a << b % 64;
    case lshr: return zero_extend(a, bits) >> b % 64;
    case ashr: return signed_a >> b % 64;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case zext: return zero_extend(a, formulas[operands[0]].bits);
    case compare: return holds(signed_a, immediate, signed_b);
    case select: return a ? b : samples[operands[2]];
    case limit: return nearest_that_holds(a, immediate, b);
    case limit_low: return a + b - sign_extend(a, formulas[operands[1]].bits);
    case any:
    case resize:
    case either:
    case progression: break;
    }
    return a;
  };

  // A formula without operands names the first.
  if (!samples.empty()) samples[0] = 0;
  for (std::size_t i = 0; i < formulas.size(); ++i)
    samples[i] = sign_extend(evaluate(formulas[i]), formulas[i].bits);
  return saw_shared_values;
}

} // namespace cliffless
