// One bit for each granule of the address space. Only the pages of the table that are used exist.
#include "os/fault_ranges.hpp"

#include "os/mappings.hpp"
#include "support/error.hpp"

#include <atomic>
#include <cstdlib>

namespace cliffless::os {

extern "C" {
/// The lowest address that was ever in a range, and the highest end. Call guards read them.
[[gnu::used, gnu::visibility("hidden")]] constinit std::atomic<Address> cliffless_fault_hull[2]{
    UINTPTR_MAX, 0};
}

namespace {

using Word = std::uint64_t;

constexpr std::size_t granule = fault_range_granule, bytes_per_word = 64 * granule;

constinit std::atomic<Word*> table = nullptr;
/// Zero until there is a table.
constinit std::atomic<Address> table_limit = 0;

std::atomic_ref<Word> word_of(Address address) {
  return std::atomic_ref(table.load(std::memory_order_acquire)[address / bytes_per_word]);
}

Word bit_of(Address address) { return Word{1} << (address / granule % 64); }

} // namespace

void add_fault_range(AddressRange range) {
  if (range.end > address_limit())
    throw Error(Error::Kind::out_of_memory, "the device's addresses are beyond the host's");
  static auto* const words =
      static_cast<Word*>(std::calloc(address_limit() / bytes_per_word, sizeof(Word)));
  if (!words) throw Error(Error::Kind::out_of_memory, "the host is out of memory");
  table = words;
  table_limit = address_limit();
  auto& [lowest, highest] = cliffless_fault_hull;
  for (Address old = lowest;
       old > range.begin && !lowest.compare_exchange_weak(old, range.begin);) {
  }
  for (Address old = highest; old < range.end && !highest.compare_exchange_weak(old, range.end);) {
  }
  for (Address address = range.begin; address < range.end; address += granule)
    word_of(address) |= bit_of(address);
}

void remove_fault_range(AddressRange range) noexcept {
  for (Address address = range.begin; address < range.end; address += granule)
    word_of(address) &= ~bit_of(address);
}

bool in_fault_range(Address address) noexcept {
  return address < table_limit && (word_of(address) & bit_of(address)) != 0;
}

} // namespace cliffless::os
