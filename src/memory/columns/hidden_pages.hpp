// Moves host memory away from its addresses, so that any access by the host faults.
#pragma once

#include "memory/allocations.hpp"
#include "os/earlier_calls.hpp"
#include "os/faults.hpp"
#include "os/userfaultfd.hpp"

namespace cliffless::columns {

/// Starts the threads that pass all faults, those of system calls too, to `serve`, which must
/// restore the pages if they are hidden. Null if this process may not use userfaultfd.
os::Userfaultfd* open_userfaultfd(bool (*serve)(Address));

/// Moves the pages themselves, so it copies nothing, and no thread sees a page half done. Without
/// userfaultfd an access raises SIGSEGV, for the handler of os/faults, and system calls rely on the
/// redirects that go with that. Not thread-safe.
class HiddenPages {
public:
  HiddenPages(AddressRange pages, os::Userfaultfd* userfaultfd);
  HiddenPages(const HiddenPages&) = delete;
  /// Restores them.
  ~HiddenPages();

  /// False while a system call that began before this was constructed may be using the pages.
  bool may_hide() { return !earlier_calls_ || earlier_calls_->are_harmless(); }
  /// Throws, and changes nothing, if the system refuses. No command may be using the pages.
  void hide();
  /// Does nothing unless they are hidden. No command may be using the pages.
  void restore() noexcept;

  /// Where the byte of an address is now.
  Address current_address(Address address) const {
    return hidden_ ? address - pages_.begin + hidden_->bytes.begin : address;
  }

private:
  bool trap_accesses(bool enabled);

  const os::KernelsServeFaults conversions_;
  const AddressRange pages_;
  os::Userfaultfd* const userfaultfd_;
  std::optional<os::EarlierCalls> earlier_calls_;
  std::optional<BorrowedRange> hidden_; ///< Where they are hidden, which is where kernels use them.
};

} // namespace cliffless::columns
