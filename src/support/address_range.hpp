#pragma once

#include "support/arithmetic.hpp"

#include <algorithm>
#include <cstddef>

namespace cliffless {

using Address = std::uintptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline std::byte* pointer_to(Address address) { return reinterpret_cast<std::byte*>(address); }

/// The addresses from `begin` up to `end`. It is empty unless begin < end.
struct AddressRange {
  static AddressRange of(const void* start, std::size_t bytes) {
    return {address_of(start), address_of(start) + bytes};
  }
  /// The aligned block that holds an address.
  static AddressRange block_at(Address address, std::size_t bytes) {
    return AddressRange{address, address + 1}.rounded_out(bytes);
  }

  bool empty() const { return begin >= end; }
  std::size_t size() const { return empty() ? 0 : end - begin; }
  std::byte* data() const { return pointer_to(begin); }
  bool contains(Address address) const { return begin <= address && address < end; }
  bool overlaps(AddressRange other) const { return !within(other).empty(); }

  AddressRange within(AddressRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  AddressRange rounded_out(std::size_t unit) const {
    return {round_down(begin, unit), round_up(end, unit)};
  }
  AddressRange rounded_in(std::size_t unit) const {
    return {round_up(begin, unit), round_down(end, unit)};
  }

  bool operator==(const AddressRange&) const = default;

  Address begin = 0, end = 0;
};

inline constexpr AddressRange all_addresses{0, UINTPTR_MAX};

} // namespace cliffless
