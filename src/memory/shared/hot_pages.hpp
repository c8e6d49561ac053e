#pragma once

#include "support/address_range.hpp"

#include <array>
#include <span>

namespace cliffless::shared {

/// Spots the few pages that the host changes before every launch, such as a solver's source term.
/// It is cheaper to leave those writable and upload them each time than to write-protect them. A
/// wrong guess costs only an upload.
class HotPages {
public:
  /// To be asked whenever a changed page is uploaded for a command that only reads it.
  bool is_hot(Address page, std::span<const std::byte> contents);

private:
  struct Entry {
    Address page = 0;
    std::size_t hash = 0;
    /// Rises when the page has changed again, and falls when it was left writable for nothing.
    int confidence = 0;
  };

  std::array<Entry, 8> entries_;
  std::size_t added_ = 0;
};

} // namespace cliffless::shared
