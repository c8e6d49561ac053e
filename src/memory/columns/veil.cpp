#include "memory/columns/veil.hpp"

#include "memory/allocations.hpp"
#include "os/fault_ranges.hpp"
#include "os/userfaultfd.hpp"
#include "support/error.hpp"

#include <cstdio>
#include <cstring>
#include <sys/mman.h>

namespace cliffless::columns {
namespace {

/// Pages that keep their place within this stay huge.
constexpr std::size_t huge_page = 2 * mebibyte;

constinit os::Userfaultfd* userfaultfd = nullptr;

[[noreturn]] void die(const char* reason) {
  std::fprintf(stderr, "cliffless: the host cannot get at memory that has columns: %s\n", reason);
  std::abort();
}

/// Inaccessible addresses for these pages, or zero.
Address reserve_like(AddressRange pages) {
  const std::size_t length = pages.size() + huge_page;
  void* mapping = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return 0;
  const AddressRange all = AddressRange::of(mapping, length);
  const Address begin = all.begin + (pages.begin - all.begin) % huge_page;
  if (begin > all.begin) munmap(mapping, begin - all.begin);
  munmap(pointer_to(begin + pages.size()), all.end - begin - pages.size());
  return begin;
}

bool move_pages(Address from, Address to, std::size_t bytes, int flags) {
  return mremap(pointer_to(from), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | flags,
                pointer_to(to)) != MAP_FAILED;
}

} // namespace

bool notices_every_access(bool (*serve)(Address)) {
  static const bool notices = [&] {
    userfaultfd = os::Userfaultfd::open([serve](Address address) {
      try {
        serve(address);
      } catch (const std::exception& error) {
        die(error.what());
      }
    });
    return userfaultfd != nullptr;
  }();
  return notices;
}

Veil::Veil(AddressRange pages, bool by_userfaultfd)
    : pages_(pages), by_userfaultfd_(by_userfaultfd) {
  // It stays when the veil is lifted, as the signal of an earlier fault may be on its way.
  if (!by_userfaultfd_) os::add_fault_range(pages_.rounded_out(OverlayMemory::granule));
}

Veil::~Veil() {
  lift();
  if (!by_userfaultfd_) os::remove_fault_range(pages_.rounded_out(OverlayMemory::granule));
}

bool Veil::set_trap(bool is_armed) {
  if (by_userfaultfd_) return userfaultfd->watch(pages_, is_armed);
  return mprotect(pages_.data(), pages_.size(), is_armed ? PROT_NONE : PROT_READ | PROT_WRITE) == 0;
}

void Veil::draw() {
  const Address hidden = reserve_like(pages_);
  if (!hidden || !set_trap(true) ||
      !move_pages(pages_.begin, hidden, pages_.size(), MREMAP_DONTUNMAP)) {
    const std::string cause = std::strerror(errno);
    set_trap(false);
    if (hidden) munmap(pointer_to(hidden), pages_.size());
    throw Error(Error::Kind::unsupported, "the system cannot move its pages: " + cause);
  }
  if (mprotect(pointer_to(hidden), pages_.size(), PROT_READ | PROT_WRITE) != 0)
    die(std::strerror(errno));
  hidden_ = hidden;
  allocations().begin_loan(pointer_to(hidden_), pages_.size());
}

void Veil::lift() noexcept {
  if (!hidden_) return;
  allocations().end_loan(pointer_to(hidden_), pages_.size());
  if (!move_pages(hidden_, pages_.begin, pages_.size(), 0)) die(std::strerror(errno));
  hidden_ = 0;
}

} // namespace cliffless::columns
