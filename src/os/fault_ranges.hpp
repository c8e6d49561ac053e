// The addresses at which an access may fault because of us.
#pragma once

#include "support/address_range.hpp"

namespace cliffless::os {

inline constexpr std::size_t fault_range_granule = 2 * mebibyte;

/// Both ends are multiples of the granule.
void add_fault_range(AddressRange range);
void remove_fault_range(AddressRange range) noexcept;

/// Takes no lock, and is safe in a signal handler.
bool in_fault_range(Address address) noexcept;
inline bool in_fault_range(const void* pointer) noexcept {
  return in_fault_range(address_of(pointer));
}

} // namespace cliffless::os
