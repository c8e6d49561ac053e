#include "os/mappings.hpp"

#include <bit>
#include <cerrno>
#include <fstream>

#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

int protection_for(Access access) {
  return access == Access::read_write ? PROT_READ | PROT_WRITE
         : access == Access::read     ? PROT_READ
                                      : PROT_NONE;
}

AddressRange map_anonymous(std::size_t bytes, Access access, int flags, void* at = nullptr) {
  void* start = mmap(at, bytes, protection_for(access), MAP_ANONYMOUS | flags, -1, 0);
  return start == MAP_FAILED ? AddressRange{} : AddressRange::of(start, bytes);
}

} // namespace

std::size_t page_bytes() { return getpagesize(); }

/// A huge page takes the place of one page of page-table entries.
std::size_t huge_page_bytes() { return page_bytes() / sizeof(Address) * page_bytes(); }

/// The first stack is at the top of the address space, except under emulators, which put it low.
Address address_limit() { return std::max(std::bit_ceil(getauxval(AT_RANDOM)), Address{1} << 47); }

std::size_t mapping_limit() {
  std::size_t limit = 0;
  return std::ifstream("/proc/sys/vm/max_map_count") >> limit ? limit : 65530;
}

AddressRange map(std::size_t bytes, Access access) {
  return map_anonymous(bytes, access, MAP_PRIVATE);
}

AddressRange map_aligned(std::size_t bytes, Access access, std::size_t alignment, Address like) {
  const AddressRange all = map(bytes + alignment, access);
  if (all.empty()) return {};
  const Address begin = all.begin + (like - all.begin) % alignment;
  unmap({all.begin, begin});
  unmap({begin + bytes, all.end});
  return {begin, begin + bytes};
}

AddressRange reserve_stack(std::size_t bytes, std::size_t guard_bytes) {
  const AddressRange all =
      map_anonymous(guard_bytes + bytes, Access::none, MAP_PRIVATE | MAP_NORESERVE | MAP_STACK);
  if (all.empty()) return {};
  madvise(all.data(), all.size(), MADV_NOHUGEPAGE);
  return {all.begin + guard_bytes, all.end};
}

bool grow_stack(AddressRange stack, std::size_t bytes) {
  const Address lowest = stack.end - std::min(round_up(bytes, page_bytes()), stack.size());
  return protect({lowest, stack.end}, Access::read_write);
}

AddressRange map_with_alias(AddressRange pages) {
  const std::size_t bytes = pages.size();
  const AddressRange alias = map_anonymous(bytes, Access::read_write, MAP_SHARED | MAP_NORESERVE);
  if (alias.empty()) return {};
  // A child's writes would otherwise change the parent's pages. A second mapping inherits the
  // advice.
  if (madvise(alias.data(), bytes, MADV_DONTFORK) == 0 && map_alias_at(alias, pages)) return alias;
  unmap(alias);
  return {};
}

bool map_alias_at(AddressRange alias, AddressRange pages) {
  // An old size of zero asks for a second mapping.
  void* start = mremap(alias.data(), 0, alias.size(), MREMAP_MAYMOVE);
  if (start == MAP_FAILED) return false;
  const AddressRange second = AddressRange::of(start, alias.size());
  if (protect(second, Access::none) && move_pages(second, pages.begin, Source::unmapped))
    return true;
  unmap(second);
  return false;
}

void reserve(AddressRange pages) {
  map_anonymous(pages.size(), Access::none, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, pages.data());
}

void unmap(AddressRange pages) {
  if (!pages.empty()) munmap(pages.data(), pages.size());
}

bool protect(AddressRange pages, Access access) {
  // The guard of mprotect would first fetch the pages.
  return syscall(SYS_mprotect, pages.data(), pages.size(), protection_for(access)) == 0;
}

bool is_writable(Address address) {
  // The system adds zero to the second word, atomically. The first has no sleepers. The C library's
  // function has a guard, which would take a failure for a fault to serve.
  std::uint32_t own = 0;
  long result = SYS_futex;
  asm volatile("xor %%r10d, %%r10d; mov %[word], %%r8; mov %[operation], %%r9d; syscall"
               : "+a"(result)
               : "D"(&own), "S"(long{FUTEX_WAKE_OP_PRIVATE}),
                 "d"(0L), [word] "r"(round_down(address, sizeof own)),
                 [operation] "i"(FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0))
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return result != -EFAULT;
}

void prefer_huge_pages(AddressRange pages) { madvise(pages.data(), pages.size(), MADV_HUGEPAGE); }

bool move_pages(AddressRange pages, Address to, Source source) {
  const int flags =
      MREMAP_MAYMOVE | MREMAP_FIXED | (source == Source::left_empty ? MREMAP_DONTUNMAP : 0);
  return mremap(pages.data(), pages.size(), pages.size(), flags, pointer_to(to)) != MAP_FAILED;
}

} // namespace cliffless::os
