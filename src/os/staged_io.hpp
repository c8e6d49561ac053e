// A system call does not fault on a protected page: it fails with EFAULT. So these replacements
// give the system a staging buffer, and copy between that and a fault range like any other code.
//
// To hold the pages on the host for the call instead would stall every kernel that uses them, or a
// neighbour in the same page, for as long as the call blocks.
#pragma once

#include "os/redirect.hpp"

namespace cliffless::os {

std::vector<os::Redirect> io_redirects();

} // namespace cliffless::os
