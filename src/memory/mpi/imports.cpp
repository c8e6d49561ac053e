#include "memory/mpi/imports.hpp"

#include "support/names.hpp"

#include <cctype>

namespace cliffless::mpi {
namespace {

// These two lists hold the beginnings of names.

constexpr std::string_view implementation_files[] = {
    "libmpi.so", "libopen-pal", "libopen-rte", "mca_",     "libmca_common_",
    "libpmix",   "pmix_mca_",   "libhwloc",    "hwloc_",   "libucp.",
    "libucs.",   "libucs_",     "libuct.",     "libuct_",  "libucm.",
    "libucm_",   "libucc.",     "libucc_",     "libhcoll", "libfabric.",
    "libpsm",    "libibverbs.", "librdmacm.",  "libmlx",   "libefa"};

/// They reach the program's memory only by loads and stores.
constexpr std::string_view harmless_functions[] = {"MPI_Abort",
                                                   "MPI_Alloc_mem",
                                                   "MPI_Barrier",
                                                   "MPI_Cancel",
                                                   "MPI_Cart",
                                                   "MPI_Comm_",
                                                   "MPI_Dims_create",
                                                   "MPI_Err",
                                                   "MPI_Finalize",
                                                   "MPI_Free_mem",
                                                   "MPI_Get_address",
                                                   "MPI_Get_count",
                                                   "MPI_Get_elements",
                                                   "MPI_Get_library_version",
                                                   "MPI_Get_processor_name",
                                                   "MPI_Get_version",
                                                   "MPI_Group_",
                                                   "MPI_Ibarrier",
                                                   "MPI_Info_",
                                                   "MPI_Init",
                                                   "MPI_Iprobe",
                                                   "MPI_Is_thread_main",
                                                   "MPI_Op_",
                                                   "MPI_Probe",
                                                   "MPI_Query_thread",
                                                   "MPI_Test_cancelled",
                                                   "MPI_Topo_test",
                                                   "MPI_Type_",
                                                   "MPI_Wtick",
                                                   "MPI_Wtime",
                                                   "MPIX_Query_"};

/// Code that uses Open MPI's transport libraries directly names one of these.
constexpr std::string_view transport_functions[] = {
    "ucp_init", "uct_md_open", "ucc_init", "fi_getinfo", "psm_init", "psm2_init", "shmem_init"};

bool takes_buffers(std::string_view name) {
  return is_function(name) && !starts_with_any(name, harmless_functions);
}

bool is_staged(std::string_view name) {
  static const auto* const staged = new std::vector(staged_calls());
  return std::ranges::any_of(*staged, [&](const os::Redirect& call) { return call.name == name; });
}

} // namespace

bool is_function(std::string_view name) {
  // Variables are all in capitals.
  return (name.starts_with("MPI_") || name.starts_with("MPIX_") || name.starts_with("PMPI")) &&
         std::ranges::any_of(name, [](unsigned char letter) { return std::islower(letter); });
}

bool is_implementation(const os::LoadedObject& object) {
  return starts_with_any(object.name(), implementation_files);
}

bool is_client(const os::LoadedObject& object) {
  bool starts_mpi = false;
  for (const os::Import& import : object.imports())
    starts_mpi |= import.name == "MPI_Init" || import.name == "MPI_Init_thread";
  return starts_mpi && !is_implementation(object);
}

std::optional<std::string> inspect(const os::LoadedObject& object) {
  const std::string file = object.name();
  for (const std::string_view function : transport_functions)
    if (object.mentions(function)) return file + " uses " + std::string(function);

  std::optional<std::string> reason;
  bool calls_mpi = false, looks_up_symbols = false;
  for (const auto& [name, version, slot, kind] : object.imports()) {
    calls_mpi |= is_function(name);
    looks_up_symbols |= name == "dlsym";
    if (!takes_buffers(name)) continue;
    // Each could end a request without our knowing.
    if (name.starts_with("PMPI") || name == "MPI_Request_c2f")
      reason = file + " calls " + std::string(name);
    // It may have kept the address from before the redirection.
    else if (kind != os::Slot::call)
      reason = file + " takes the address of " + std::string(name);
  }
  if (reason) return reason;
  if (calls_mpi && looks_up_symbols) return file + " uses MPI and dlsym";
  if (!calls_mpi && object.mentions("MPI_Init")) return file + " uses MPI";
  return std::nullopt;
}

bool needs_fallback(std::string_view function) {
  return takes_buffers(function) && !is_staged(function);
}

} // namespace cliffless::mpi
