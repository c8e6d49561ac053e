// Proves that the work-items of a launch, between them, store every byte of a range.
//
// Each stores s bytes at an address a + k1 * id1 + k2 * id2 + ..., where the ids take all values
// below their extents n1, n2, ... independently. With the ids in the order of |k|: if the earlier
// ones cover c bytes without a gap and |k| <= c, then the next extends that to c + |k| * (n - 1).
#include "jit/affine.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless {

AddressRange overwritten_by(const Addresses::Access& access, std::span<const Formula> formulas,
                            const LaunchValues& launch) {
  if (access.stored_bytes == 0) return {};
  const AffineValues values(formulas.first(access.address + 1), launch);
  const std::optional<Affine>& address = values[access.address];
  if (!address) return {};

  llvm::SmallVector<std::pair<Wide, std::uint64_t>, Affine::id_count> steps;
  for (unsigned id = 0; id < Affine::id_count; ++id) {
    const Wide factor = address->factors[id];
    // A global id is not independent of the other two along its axis.
    if (id >= Affine::local && factor != 0 && address->factors[id % 3] != 0) return {};
    steps.emplace_back(factor < 0 ? -factor : factor, values.extent(id));
  }
  std::ranges::sort(steps);
  Wide covered = access.stored_bytes;
  for (const auto [step, extent] : steps) {
    if (step > covered) return {};
    covered += step * (extent - 1);
  }
  const Wide begin = values.bounds_of(*address).value_or(std::pair(0, 0)).first + access.least;
  if (begin <= 0 || begin + covered > INT64_MAX) return {};
  return {Address(begin), Address(begin + covered)};
}

} // namespace cliffless
