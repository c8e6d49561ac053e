// Keeps the addresses of shared memory out of Open MPI, by checking what the program imports from
// it. Open MPI's own libraries are then no reason to fall back, whatever they call.
//
// A function of MPI is staged, or is known to pass no memory on, or else gets a guard that falls
// back when it is called. That it is imported says little: mpi.h makes C++ code import dozens.
#pragma once

#include "os/redirect.hpp"

namespace cliffless::mpi {

bool is_function(std::string_view name);

/// Whether an object is a part of Open MPI, or one of the libraries that carry its messages.
bool is_implementation(const os::LoadedObject& object);

/// Whether an object of the program's starts MPI, by a call that goes through its table.
bool is_client(const os::LoadedObject& object);

/// Why an object of the program's might get past our replacements.
std::optional<std::string> inspect(const os::LoadedObject& object);

/// Whether shared memory must fall back before a call to this function.
bool needs_fallback(std::string_view function);

/// The functions that work on copies of shared memory: messages, collectives and their requests.
std::vector<os::Redirect> staged_calls();

} // namespace cliffless::mpi
