#include "ranks.hpp"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

namespace ranks {
namespace {

struct Place {
  int index = 0, count = 0;
};

Place place_in(MPI_Comm group) {
  Place place;
  MPI_Comm_rank(group, &place.index);
  MPI_Comm_size(group, &place.count);
  return place;
}

/// mpirun often binds several ranks to the same cores, and each would run threads on all of them.
void share_out_cores(MPI_Comm machine) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &mask)) cores.push_back(core);

  MPI_Comm rivals;
  MPI_Comm_split(machine, cores.empty() ? 0 : cores.front(), 0, &rivals);
  const auto [index, count] = place_in(rivals);
  MPI_Comm_free(&rivals);
  if (cores.empty()) return;

  const std::size_t first = cores.size() * index / count;
  const std::size_t end = std::max(first + 1, cores.size() * (index + 1) / count);
  CPU_ZERO(&mask);
  for (std::size_t i = first; i < end; ++i) CPU_SET(cores[i], &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

int neighbour(int step) {
  const int rank = own() + step;
  return 0 <= rank && rank < count() ? rank : MPI_PROC_NULL;
}

} // namespace

Session::Session(int& argc, char**& argv) { MPI_Init(&argc, &argv); }
Session::~Session() { MPI_Finalize(); }

int own() { return place_in(MPI_COMM_WORLD).index; }
int count() { return place_in(MPI_COMM_WORLD).count; }

sycl::device claim_device() {
  MPI_Comm machine;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  share_out_cores(machine);
  const int index = place_in(machine).index;
  MPI_Comm_free(&machine);

  const auto gpus = sycl::device::get_devices(sycl::info::device_type::gpu);
  return gpus.empty() ? sycl::device() : gpus[index % gpus.size()];
}

void shift(int step, const float* from, float* to, int length) {
  MPI_Sendrecv(from, length, MPI_FLOAT, neighbour(step), 0, //
               to, length, MPI_FLOAT, neighbour(-step), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

std::vector<float> sum(std::vector<float> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                MPI_COMM_WORLD);
  return values;
}

std::uint64_t sum(std::uint64_t value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

void abort() {
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::exit(EXIT_FAILURE);
}

} // namespace ranks
