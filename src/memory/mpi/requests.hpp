// The copies of non-blocking calls, which last until the program learns that the call is complete.
#pragma once

#include "memory/mpi/staging.hpp"
#include "os/redirect.hpp"

namespace cliffless::mpi {

void keep_until_complete(Request request, Staging staging);
/// Whether any request still has copies, so that the call that ends it must be ours.
bool has_open_requests();

/// All the functions by which a program can end a request, or learn that it has ended.
std::vector<os::Redirect> request_redirects();

} // namespace cliffless::mpi
