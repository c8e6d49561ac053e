#include "memory/mpi/imports.hpp"

#include "memory/mpi/staging.hpp"

#include <array>
#include <atomic>
#include <cctype>
#include <utility>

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

bool starts_with_any(std::string_view name, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

bool takes_buffers(std::string_view name) {
  return is_function(name) && !starts_with_any(name, harmless_functions);
}

bool is_staged(std::string_view name) {
  static const auto* const staged = new std::vector(staged_calls());
  return std::ranges::any_of(*staged, [&](const os::Redirect& call) { return call.name == name; });
}

using Word = std::uintptr_t;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word);

struct Guarded {
  const std::string* name = nullptr;
  AnyFunction function = nullptr;
};

constexpr std::size_t most_guards = 512;
constinit std::array<Guarded, most_guards> guarded{};
constinit std::size_t guards_in_use = 0;

[[gnu::noinline]] AnyFunction fall_back_before(const Guarded& call) {
  static constinit std::atomic<bool> has_fallen_back = false;
  if (!has_fallen_back) fall_back("the program calls " + *call.name);
  has_fallen_back = true;
  return call.function;
}

/// MPI takes only integers and pointers. The tail call leaves those beyond six where they are.
template <std::size_t index> Word guard(Word a, Word b, Word c, Word d, Word e, Word f) {
  [[clang::musttail]] return fall_back_before(guarded[index])(a, b, c, d, e, f);
}

constexpr auto guards = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array<AnyFunction, most_guards>{guard<index>...};
}(std::make_index_sequence<most_guards>());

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
  object.for_each_import([&](std::string_view name, void**, os::Slot) {
    starts_mpi |= name == "MPI_Init" || name == "MPI_Init_thread";
  });
  return starts_mpi && !is_implementation(object);
}

std::optional<std::string> inspect(const os::LoadedObject& object) {
  const std::string file = object.name();
  for (const std::string_view function : transport_functions)
    if (object.mentions(function)) return file + " uses " + std::string(function);

  std::optional<std::string> reason;
  bool calls_mpi = false, looks_up_symbols = false;
  object.for_each_import([&](std::string_view name, void**, os::Slot slot) {
    calls_mpi |= is_function(name);
    looks_up_symbols |= name == "dlsym";
    if (!takes_buffers(name)) return;
    // Each could end a request without our knowing.
    if (name.starts_with("PMPI") || name == "MPI_Request_c2f")
      reason = file + " calls " + std::string(name);
    // It may have kept the address from before the redirection.
    else if (slot != os::Slot::call)
      reason = file + " takes the address of " + std::string(name);
  });
  if (reason) return reason;
  if (calls_mpi && looks_up_symbols) return file + " uses MPI and dlsym";
  if (!calls_mpi && object.mentions("MPI_Init")) return file + " uses MPI";
  return std::nullopt;
}

std::optional<std::string> guard_calls(const os::LoadedObject& object) {
  std::optional<std::string> reason;
  object.for_each_import([&](std::string_view name, void** slot, os::Slot) {
    const auto function = reinterpret_cast<AnyFunction>(*slot);
    if (!takes_buffers(name) || is_staged(name) || std::ranges::count(guards, function) != 0)
      return;
    if (guards_in_use < most_guards) {
      guarded[guards_in_use] = {new std::string(name), function};
      if (object.overwrite(slot, reinterpret_cast<void*>(guards[guards_in_use++]))) return;
    }
    reason = "the calls of " + object.name() + " to " + std::string(name) + " cannot be guarded";
  });
  return reason;
}

} // namespace cliffless::mpi
