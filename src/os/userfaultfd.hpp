// Linux's userfaultfd, which stops every access to missing pages, those of system calls too.
#pragma once

#include "support/address_range.hpp"

#include <functional>

namespace cliffless::os {

/// Its descriptor is in a table that only threads of its own have, so the program can neither close
/// nor replace it. Thread-safe, and never destroyed.
class Userfaultfd {
public:
  /// Null if the process may not have one. `serve` must put the page at an address in place, and
  /// runs on a thread that has the program's descriptors.
  static Userfaultfd* open(const std::function<void(Address)>& serve);

  /// Starts or ends the reports for some pages. If it returns false, errno says why.
  bool watch(AddressRange pages, bool is_wanted);

private:
  class Thread;

  explicit Userfaultfd(Thread& owner, long file) : owner_(owner), file_(file) {}

  Thread& owner_;
  const long file_;
};

} // namespace cliffless::os
