// The copies of non-blocking calls, which last until the program learns that the call is complete.
#pragma once

#include "coherence/mpi/staging.hpp"
#include "coherence/process/redirect.hpp"

namespace cliffless::coherence::mpi {

void keep_until_complete(Request request, Staging staging);
/// Whether any request still has copies, so that the call that ends it must be ours.
bool has_open_requests();

/// All the functions by which a program can end a request, or learn that it has ended.
std::vector<Redirect> request_redirects();

} // namespace cliffless::coherence::mpi
