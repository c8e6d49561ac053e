// The line between a program and Open MPI. No address of shared memory may cross it, and in return
// what lies behind it is no hazard.
//
// A function of MPI is staged, or is known to pass no memory on, or else gets a guard that falls
// back when it is called. That it is imported says little: mpi.h makes C++ code import dozens.
#pragma once

#include "coherence/process/hazards.hpp"
#include "coherence/process/loaded_objects.hpp"

namespace cliffless::coherence::mpi {

bool is_function(std::string_view name);

/// Whether an object is a part of Open MPI, or one of the libraries that carry its messages.
bool is_behind_boundary(const LoadedObject& object);

/// Whether an object of the program's starts MPI, by a call that goes through its table.
bool is_client(const LoadedObject& object);

/// Why an object of the program's might get past our replacements.
Hazard inspect(const LoadedObject& object);

/// Guards its calls to all the functions that need it. One thread at a time.
Hazard guard_calls(const LoadedObject& object);

} // namespace cliffless::coherence::mpi
