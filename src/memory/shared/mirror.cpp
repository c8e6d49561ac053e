#include "memory/shared/mirror.hpp"

#include "os/fault_ranges.hpp"
#include "support/error.hpp"

#include <cstring>
#include <utility>

namespace cliffless::shared {
namespace {

/// Host pages are pinned a piece at a time, by the first transfer that is large enough to gain.
constexpr std::size_t piece_bytes = 8 * mebibyte, least_bytes_to_pin = piece_bytes / 4;

static_assert(OverlayMemory::granule % os::fault_range_granule == 0);

} // namespace

Mirror::Mirror(OverlayMemory& memory, Transfers& transfers, std::size_t bytes,
               std::size_t alignment)
    : memory_(memory), transfers_(transfers),
      range_(AddressRange::of(memory.reserve(bytes, alignment), bytes)) {
  try {
    is_evicted_ = !memory.commit(range_.data(), bytes);
    pinned_.resize(divide_up(bytes, piece_bytes));
    alias_ = os::map_with_alias(range_).data();
    if (!alias_)
      throw Error(Error::Kind::out_of_memory,
                  std::string("cannot map the host's pages: ") + std::strerror(errno));
    os::add_fault_range(range_);
  } catch (...) {
    os::reserve(range_);
    drop_host_pages();
    memory_.release(range_.data(), bytes, !is_evicted_);
    throw;
  }
}

Mirror::~Mirror() {
  os::remove_fault_range(range_);
  // The device gave the addresses reserved and inaccessible, and expects them back so.
  if (!is_on_host()) os::reserve(range_);
  drop_host_pages();
  memory_.release(range_.data(), range_.size(), !is_evicted_);
}

void Mirror::unpin_host_pages() noexcept {
  for (std::size_t piece = 0; piece < pinned_.size(); ++piece) {
    if (pinned_[piece]) memory_.unpin(alias_ + piece * piece_bytes);
    pinned_[piece] = false;
  }
}

void Mirror::drop_host_pages() noexcept {
  if (!alias_) return;
  unpin_host_pages();
  os::unmap(AddressRange::of(std::exchange(alias_, nullptr), range_.size()));
}

bool Mirror::protect(AddressRange pages, os::Access access) {
  if (os::protect(pages, access)) return true;
  if (errno == ENOMEM && pages != range_) return false;
  throw Error(Error::Kind::runtime,
              std::string("cannot protect shared memory: ") + std::strerror(errno));
}

AddressRange Mirror::first_piece(AddressRange bytes) const {
  return bytes.within(
      {bytes.begin, range_.begin + round_up(bytes.begin - range_.begin + 1, piece_bytes)});
}

std::byte* Mirror::host_copy(AddressRange piece) {
  const std::size_t offset = piece.begin - range_.begin, index = offset / piece_bytes;
  if (!pinned_[index] && piece.size() >= least_bytes_to_pin) {
    const std::size_t start = index * piece_bytes;
    pinned_[index] = memory_.pin(alias_ + start, std::min(piece_bytes, range_.size() - start));
  }
  return alias_ + offset;
}

void Mirror::upload(AddressRange pages) {
  if (is_evicted_) return;
  for (AddressRange piece; !pages.empty(); pages.begin = piece.end) {
    piece = first_piece(pages);
    transfers_.upload(piece.data(), host_copy(piece), piece.size());
  }
}

void Mirror::download(AddressRange pages) {
  if (is_evicted_) return;
  for (AddressRange piece; !pages.empty(); pages.begin = piece.end) {
    piece = first_piece(pages);
    transfers_.download(host_copy(piece), piece.data(), piece.size());
  }
}

void Mirror::map_host_pages_again() {
  if (!os::map_alias_at(AddressRange::of(alias_, range_.size()), range_))
    throw Error(Error::Kind::runtime,
                std::string("cannot map the host's pages: ") + std::strerror(errno));
}

void Mirror::evict() {
  memory_.decommit(range_.data(), range_.size());
  is_evicted_ = true;
  // The system may now swap them out.
  unpin_host_pages();
  map_host_pages_again();
}

bool Mirror::restore() {
  is_evicted_ = !memory_.commit(range_.data(), range_.size());
  map_host_pages_again();
  return !is_evicted_;
}

void Mirror::move_to_host() {
  if (is_evicted_) unpin_host_pages();
  memory_.move_to_host(range_.data(), range_.size(), is_evicted_ ? alias_ : range_.data());
  is_evicted_ = false;
  drop_host_pages();
}

} // namespace cliffless::shared
