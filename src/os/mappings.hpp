// Virtual memory. A function that fails returns false or an empty range, and sets errno. All but
// mapping_limit() are safe in a signal handler.
#pragma once

#include "support/address_range.hpp"

namespace cliffless::os {

std::size_t page_bytes();
std::size_t huge_page_bytes();
/// A power of two above every address that the system chooses for a mapping.
Address address_limit();
/// How many mappings a process may have. Each run of pages with the same access counts as one.
std::size_t mapping_limit();

enum class Access : std::uint8_t { none, read, read_write };

/// Private pages of zeros.
AddressRange map(std::size_t bytes, Access access);
/// As map(), at an address that equals `like` modulo `alignment`. All three are whole pages.
AddressRange map_aligned(std::size_t bytes, Access access, std::size_t alignment, Address like = 0);
/// Inaccessible pages, which cost only addresses, even under mlockall() or `ulimit -d`. The guard
/// lies below the result.
AddressRange reserve_stack(std::size_t bytes, std::size_t guard_bytes);
/// Makes that many bytes at its top usable, or all of it.
bool grow_stack(AddressRange stack, std::size_t bytes);
/// Maps new pages twice: inaccessible in the place of `pages`, and writable at the result. A forked
/// child has neither.
AddressRange map_with_alias(AddressRange pages);
/// Puts the pages of such an alias in the place of `pages` once more. They are never accessible
/// there meanwhile.
bool map_alias_at(AddressRange alias, AddressRange pages);
/// Drops what is mapped there, but keeps the addresses reserved and inaccessible.
void reserve(AddressRange pages);
void unmap(AddressRange pages);

bool protect(AddressRange pages, Access access);
/// Whether a store to ordinary memory would succeed. It changes nothing, and raises no signal.
bool is_writable(Address address);
void prefer_huge_pages(AddressRange pages);

/// What becomes of the addresses that pages move away from.
enum class Source : bool { unmapped, left_empty };
/// Moves pages without copying them, replacing what is mapped at `to`.
bool move_pages(AddressRange pages, Address to, Source source);

} // namespace cliffless::os
