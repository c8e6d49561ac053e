// The processes that share a simulation. with_mpi.cpp implements this, and alone.cpp stands in for
// it where there is no MPI.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <vector>

namespace ranks {

/// Lives for as long as the other functions are used.
struct Session {
  Session(int& argc, char**& argv);
  Session(const Session&) = delete;
  ~Session();
};

int own();
int count();

/// A GPU of this rank's own, or else the CPU with a share of its cores. To be called before any
/// other part of SYCL.
sycl::device claim_device();

/// Sends `from` to the rank that is `step` further on, and fills `to` from the opposite neighbour.
/// The ranks form a line, and beyond its ends nothing is sent or received.
void shift(int step, const float* from, float* to, int length);

/// Gives each rank the sum over all of them.
std::vector<float> sum(std::vector<float> values);
std::uint64_t sum(std::uint64_t value);

/// Ends all ranks, of which the others may be waiting for this one.
[[noreturn]] void abort();

} // namespace ranks
