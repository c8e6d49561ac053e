#pragma once

#include "os/redirect.hpp"

#include <vector>

namespace cliffless::shared::mpi {

/// The functions that work on copies of shared memory: messages, collectives and their requests.
std::vector<os::Redirect> staged_calls();

} // namespace cliffless::shared::mpi
