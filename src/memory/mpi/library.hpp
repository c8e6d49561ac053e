// What we need of Open MPI's binary interface, so that the runtime is built without MPI and runs
// with or without it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cliffless::mpi {

using Communicator = struct OpaqueCommunicator*;
using Datatype = struct OpaqueDatatype*;
using Operation = struct OpaqueOperation*;
using Request = struct OpaqueRequest*;
struct Status;

inline constexpr int success = 0;
inline constexpr int no_process = -2;
inline constexpr std::uintptr_t in_place = 1;

struct Library {
  int (*comm_rank)(Communicator, int*);
  int (*comm_size)(Communicator, int*);
  int (*comm_test_inter)(Communicator, int*);
  int (*type_size)(Datatype, long long*);
  int (*type_get_extent)(Datatype, std::ptrdiff_t*, std::ptrdiff_t*);
  int (*type_get_true_extent)(Datatype, std::ptrdiff_t*, std::ptrdiff_t*);
  int (*request_get_status)(Request, int*, Status*);
  int (*test)(Request*, int*, Status*);
  Request no_request;
};

/// Null unless Open MPI was in the process at the first call, which takes the dynamic loader's
/// lock.
const Library* library();

} // namespace cliffless::mpi
