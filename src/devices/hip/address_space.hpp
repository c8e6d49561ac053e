// Addresses for memory that may have to be unmapped and mapped again at the same place.
//
// Linux never chooses them for a mapping, so nobody else takes them in between. It goes down from
// below the stack, or from 21 TiB if the stack has no limit, or up from 42 TiB in its legacy
// layout.
#pragma once

#include "os/lock_order.hpp"
#include "support/address_range.hpp"

#include <map>

namespace cliffless::hip {

/// It only keeps the books, and maps nothing. Thread-safe.
class AddressSpace {
public:
  static constexpr AddressRange unused_by_linux{Address{32} << 40, Address{40} << 40};

  explicit AddressSpace(AddressRange all = unused_by_linux) : all_(all), next_(all.begin) {}

  /// Empty if there is no room. Addresses come round again as late as possible, as a GPU may still
  /// have their old translations.
  AddressRange take(std::size_t bytes, std::size_t alignment);
  void give_back(Address begin);

private:
  AddressRange first_gap(Address from, std::size_t bytes, std::size_t alignment) const;

  const AddressRange all_;
  os::LeafMutex mutex_;
  std::map<Address, Address> taken_; ///< The end for each beginning.
  Address next_;
};

} // namespace cliffless::hip
