#include "memory/mpi/library.hpp"

#include "os/libraries.hpp"
#include "os/lifecycle.hpp"

#include <optional>

namespace cliffless::mpi {
namespace {

template <typename Pointer> bool bind(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(os::global_symbol(name));
  return pointer != nullptr;
}

std::optional<Library> find_library() {
  Library found{};
  if (bind(found.no_request, "ompi_request_null") && bind(found.comm_rank, "PMPI_Comm_rank") &&
      bind(found.comm_size, "PMPI_Comm_size") &&
      bind(found.comm_test_inter, "PMPI_Comm_test_inter") &&
      bind(found.type_size, "PMPI_Type_size_x") &&
      bind(found.type_get_extent, "PMPI_Type_get_extent") &&
      bind(found.type_get_true_extent, "PMPI_Type_get_true_extent") &&
      bind(found.request_get_status, "PMPI_Request_get_status") && bind(found.test, "PMPI_Test"))
    return found;
  return std::nullopt;
}

} // namespace

const Library* library() {
  const std::optional<Library>& found = os::immortal_without_guard([] { return find_library(); });
  return found ? &*found : nullptr;
}

} // namespace cliffless::mpi
