#pragma once

#include "coherence/process/redirect.hpp"

#include <vector>

namespace cliffless::coherence::mpi {

/// The functions that work on copies of shared memory: messages, collectives and their requests.
std::vector<Redirect> staged_calls();

} // namespace cliffless::coherence::mpi
