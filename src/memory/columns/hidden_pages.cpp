#include "memory/columns/hidden_pages.hpp"

#include "os/fault_ranges.hpp"
#include "os/mappings.hpp"
#include "support/error.hpp"

#include <cstring>

namespace cliffless::columns {
namespace {

[[noreturn]] void die(const char* reason) {
  std::fprintf(stderr, "cliffless: the host cannot get at memory that has columns: %s\n", reason);
  std::abort();
}

} // namespace

os::Userfaultfd* open_userfaultfd(bool (*serve)(Address)) {
  return os::Userfaultfd::open([serve](Address address) {
    try {
      serve(address);
    } catch (const std::exception& error) {
      die(error.what());
    }
  });
}

HiddenPages::HiddenPages(AddressRange pages, os::Userfaultfd* userfaultfd)
    : pages_(pages), userfaultfd_(userfaultfd) {
  if (userfaultfd_) return;
  // It stays when the pages are restored, as the signal of an earlier fault may be on its way.
  os::add_fault_range(pages_.rounded_out(os::fault_range_granule));
  earlier_calls_.emplace(pages_);
}

HiddenPages::~HiddenPages() {
  restore();
  if (!userfaultfd_) os::remove_fault_range(pages_.rounded_out(os::fault_range_granule));
}

bool HiddenPages::trap_accesses(bool enabled) {
  if (userfaultfd_) return userfaultfd_->watch(pages_, enabled);
  return os::protect(pages_, enabled ? os::Access::none : os::Access::read_write);
}

void HiddenPages::hide() {
  // Pages that keep their offset within a huge page stay huge.
  const AddressRange hidden =
      os::map_aligned(pages_.size(), os::Access::none, os::huge_page_bytes(), pages_.begin);
  if (hidden.empty() || !trap_accesses(true) ||
      !os::move_pages(pages_, hidden.begin, os::Source::left_empty)) {
    const std::string cause = std::strerror(errno);
    trap_accesses(false);
    if (!hidden.empty()) os::unmap(hidden);
    throw Error(Error::Kind::unsupported, "the system cannot move its pages: " + cause);
  }
  if (!os::protect(hidden, os::Access::read_write)) die(std::strerror(errno));
  hidden_.emplace(hidden);
}

void HiddenPages::restore() noexcept {
  if (!hidden_) return;
  const AddressRange hidden = hidden_->bytes;
  hidden_.reset();
  if (!os::move_pages(hidden, pages_.begin, os::Source::unmapped)) die(std::strerror(errno));
}

} // namespace cliffless::columns
