#pragma once

#include "devices/device.hpp"
#include "support/address_range.hpp"

#include <optional>

namespace cliffless::shared {

/// The commands that may still be writing to the device's copy of some pages.
class Writers {
public:
  struct Writer {
    AddressRange pages;
    Stream* stream = nullptr; ///< Null while the command is on its way into a stream.
    Ticket ticket{};
  };

  void begin(AddressRange pages) { writers_.push_back({pages}); }
  /// Ends what begin() began. `stream` is null if the command did not get in.
  void commit(AddressRange pages, Stream* stream, Ticket ticket) noexcept;

  /// One that writes to these pages and is not done.
  std::optional<Writer> find(AddressRange pages);
  /// Shrinks `pages` until nothing writes to them. Nothing may be writing to `kept`, a part of
  /// them.
  AddressRange avoid(AddressRange pages, AddressRange kept);
  /// Keeps the list as short as the work in flight, in constant time on average.
  void prune();

private:
  static constexpr std::size_t least_limit = 16;

  void forget_done(AddressRange pages);

  std::vector<Writer> writers_;
  std::size_t limit_ = least_limit;
};

} // namespace cliffless::shared
