// The handler of SIGSEGV. It serves page faults in the fault ranges, and forwards all others to the
// program.
#pragma once

#include "os/redirect.hpp"
#include "os/threads.hpp"

namespace cliffless::os {

/// Makes an access possible, or returns false if the fault is not ours. It runs on an ordinary
/// thread while the faulting one waits, and may block without holding up other faults.
using Resolver = bool (*)(Address address, bool writes, ThreadId faulting);

/// Once, after the originals of signal_redirects() have been set.
void start_serving_faults(Resolver resolver);
/// False if code that was not redirected has put a handler in the place of ours.
bool is_serving_faults();

/// Serves a write fault at an address without a write. False if it is not ours. Safe in a signal
/// handler.
bool make_writable(Address address);

/// While one lives, to serve a fault may take kernels on the CPU, and so the CPU device's threads
/// and locks.
class KernelsServeFaults {
public:
  KernelsServeFaults();
  KernelsServeFaults(const KernelsServeFaults&) = delete;
  ~KernelsServeFaults();

  /// Whether one lives, and the program has a signal handler, which might fault.
  static bool for_handlers();
};

// A system call cannot fault again as an instruction does, so the pages that were made writable for
// it are held for it. That lapses 10 ms after the last of them, as the call may block.
void begin_page_hold();
void end_page_hold();
/// Whether pages should stay the host's for another moment.
bool are_pages_held();

/// They keep the program from displacing our handler, and from blocking its signal.
std::vector<Redirect> signal_redirects();

/// They replace the system calls that would fail on memory that faults.
std::vector<Redirect> io_redirects();

} // namespace cliffless::os
