// Takes host memory away from its addresses, so that the host cannot touch it unnoticed.
#pragma once

#include "support/address_range.hpp"

namespace cliffless::columns {

/// Whether this process may use userfaultfd, which tells of the system's accesses too. The first
/// call starts the threads that pass them to `serve`, which must lift the veil if it is drawn.
bool notices_every_access(bool (*serve)(Address));

/// Moves the pages themselves, so it copies nothing, and no thread sees a page half done. Without
/// userfaultfd an access raises SIGSEGV, for the handler of src/coherence. Not thread-safe.
class Veil {
public:
  Veil(AddressRange pages, bool by_userfaultfd);
  Veil(const Veil&) = delete;
  /// Lifts it.
  ~Veil();

  /// Throws, and changes nothing, if the system refuses. No command may be using the pages.
  void draw();
  /// Does nothing unless it is drawn. No command may be using the pages.
  void lift() noexcept;

  /// Where the byte of an address is now.
  Address place_of(Address address) const {
    return hidden_ ? address - pages_.begin + hidden_ : address;
  }

private:
  bool set_trap(bool is_armed);

  const AddressRange pages_;
  const bool by_userfaultfd_;
  Address hidden_ = 0;
};

} // namespace cliffless::columns
