// The line between a program and Open MPI. No address of shared memory may cross it, and in return
// what lies behind it is no hazard.
//
// A function of MPI is staged, or is known to pass no memory on, or else gets a guard that falls
// back when it is called. That it is imported says little: mpi.h makes C++ code import dozens.
#pragma once

#include "memory/shared/hazards.hpp"
#include "os/loaded_objects.hpp"

namespace cliffless::shared::mpi {

bool is_function(std::string_view name);

/// Whether an object is a part of Open MPI, or one of the libraries that carry its messages.
bool is_behind_boundary(const os::LoadedObject& object);

/// Whether an object of the program's starts MPI, by a call that goes through its table.
bool is_client(const os::LoadedObject& object);

/// Why an object of the program's might get past our replacements.
Hazard inspect(const os::LoadedObject& object);

/// Guards its calls to all the functions that need it. One thread at a time.
Hazard guard_calls(const os::LoadedObject& object);

} // namespace cliffless::shared::mpi
