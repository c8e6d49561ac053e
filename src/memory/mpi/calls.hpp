#pragma once

#include "os/redirect.hpp"

namespace cliffless::mpi {

/// The functions that work on copies of shared memory: messages, collectives and their requests.
std::vector<os::Redirect> staged_calls();

} // namespace cliffless::mpi
