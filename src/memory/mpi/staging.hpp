// MPI must never see the address of shared memory. Its peers read with process_vm_readv and its
// network cards by DMA, and neither faults. If it knows CUDA, it goes to the device's copy. So it
// gets a copy in ordinary memory, which we fill and empty by loads and stores like any other code.
#pragma once

#include "memory/mpi/library.hpp"
#include "support/address_range.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cliffless::mpi {

/// Moves all shared memory to pinned host memory, and records why. Whoever redirects calls to this
/// folder's functions sets it first.
inline constinit void (*fall_back)(std::string reason) = nullptr;

/// Which elements of a buffer a call uses: `count` of those from `begin` up to `end`.
struct Elements {
  static Elements first(std::int64_t count) { return {0, count, count}; }
  /// A block for each of `ranks`.
  static Elements blocks(int ranks, const int* counts, const int* offsets);

  std::int64_t begin, end, count;
};

/// The copies for one call. Each member takes an argument of the call, and replaces it if it leads
/// to shared memory. Where a copy will not do, all shared memory falls back instead.
class Staging {
public:
  void sends(void*& buffer, Elements elements, Datatype type) {
    add(buffer, elements, type, false);
  }
  /// Also for a buffer that is both read and written.
  void receives(void*& buffer, Elements elements, Datatype type) {
    add(buffer, elements, type, true);
  }
  /// For a buffer that has no meaning on this rank, and so may come with a bad type.
  static void ignores(void*& buffer);

  bool empty() const { return copies_.empty(); }
  /// Gives the program what was received, once the operation is complete.
  void finish();

private:
  struct Copy {
    AddressRange original;
    std::unique_ptr<std::byte[]> storage;
    std::byte* current; ///< What MPI works on.
    std::byte* initial; ///< What it held at first. Null if MPI only reads it.
    bool has_gaps;
  };

  void add(void*& buffer, Elements elements, Datatype type, bool is_written);
  static void write_back(const Copy& copy);

  std::vector<Copy> copies_;
};

} // namespace cliffless::mpi
