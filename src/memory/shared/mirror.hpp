#pragma once

#include "memory/shared/transfers.hpp"
#include "os/mappings.hpp"

namespace cliffless::shared {

/// A stretch of device memory, and as many host pages. The program sees those at the device
/// memory's own addresses, where they start out inaccessible. Transfers use a second mapping of
/// them, so the program never sees a page that is half filled.
///
/// While it is evicted it has no device memory. The host's pages then stand for both copies, and
/// transfers do nothing. It starts so if the device is full. Not thread-safe.
class Mirror {
public:
  Mirror(OverlayMemory& memory, Transfers& transfers, std::size_t bytes, std::size_t alignment);
  Mirror(const Mirror&) = delete;
  ~Mirror();

  AddressRange range() const { return range_; }

  /// False if the process has run out of mappings, which cannot happen for the whole range.
  [[nodiscard]] bool protect(AddressRange pages, os::Access access);

  /// Transfers are done once finish() has returned.
  void upload(AddressRange pages);
  void download(AddressRange pages);
  void finish() { transfers_.finish(); }

  /// How much of `bytes`, from its start, one transfer can take.
  AddressRange first_piece(AddressRange bytes) const;
  /// Where a transfer finds the host's copy of a piece.
  std::byte* host_copy(AddressRange piece);

  // For these two, all pages must be inaccessible.
  /// Frees the device's memory.
  void evict();
  /// Gets new device memory, with any contents. False if the device has too little.
  bool restore();
  bool is_evicted() const { return is_evicted_; }

  /// Puts pinned host memory, with the contents of the device's copy, in place of both copies.
  void move_to_host();
  bool is_on_host() const { return !alias_; }

private:
  void map_host_pages_again();
  void unpin_host_pages() noexcept;
  void drop_host_pages() noexcept;

  OverlayMemory& memory_;
  Transfers& transfers_;
  std::vector<bool> pinned_; ///< For each piece.
  const AddressRange range_;
  std::byte* alias_ = nullptr;
  bool is_evicted_ = true;
};

} // namespace cliffless::shared
