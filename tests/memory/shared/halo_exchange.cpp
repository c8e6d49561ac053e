// Two MPI ranks exchange halos of 1 MiB straight from shared allocations, between kernels.
#include <sycl/sycl.hpp>

#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) {
  constexpr int words = 1 << 18, steps = 20;
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int peer = 1 - rank;

  sycl::queue queue;
  unsigned* edge = sycl::malloc_shared<unsigned>(words, queue);
  unsigned* halo = sycl::malloc_shared<unsigned>(words, queue);
  queue.parallel_for(words, [=](std::size_t i) { edge[i] = i * (rank + 1); }).wait();
  unsigned factors[] = {1, 2};
  for (int step = 0; step < steps; ++step) {
    MPI_Sendrecv(edge, words, MPI_UNSIGNED, peer, 0, halo, words, MPI_UNSIGNED, peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    queue.parallel_for(words, [=](std::size_t i) { edge[i] = 3 * edge[i] + 2 * halo[i]; }).wait();
    const unsigned first = 3 * factors[0] + 2 * factors[1];
    factors[1] = 3 * factors[1] + 2 * factors[0];
    factors[0] = first;
  }

  int wrong = 0;
  for (unsigned i = 0; i < words; ++i) wrong += edge[i] != i * factors[rank];
  std::printf("rank %d: %d wrong words\n", rank, wrong);
  sycl::free(edge, queue);
  sycl::free(halo, queue);
  MPI_Finalize();
  return wrong != 0;
}
