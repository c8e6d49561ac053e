#include "os/cores.hpp"

#include "os/libraries.hpp"
#include "os/lifecycle.hpp"
#include "os/process.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <sched.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

/// Room for the 8192 processors that Linux allows.
using Mask = std::array<cpu_set_t, 8>;

template <typename Function> Function* openmp_function(const char* name) {
  return reinterpret_cast<Function*>(global_symbol(name));
}

void add_openmp_places(Mask& mask) {
  // To ask would start an OpenMP runtime that may have nothing to tell.
  constexpr std::array binders{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (std::ranges::all_of(binders, &std::string::empty, environment_variable)) return;
  const auto places = openmp_function<int()>("omp_get_num_places");
  const auto size_of = openmp_function<int(int)>("omp_get_place_num_procs");
  const auto list = openmp_function<void(int, int*)>("omp_get_place_proc_ids");
  if (!places || !size_of || !list) return;
  for (int place = 0; place < places(); ++place) {
    std::vector<int> processors(size_of(place));
    list(place, processors.data());
    for (const int processor : processors) CPU_SET_S(processor, sizeof mask, mask.data());
  }
}

const Mask& process_mask() {
  return immortal_without_guard([] {
    Mask mask{};
    if (sched_getaffinity(0, sizeof mask, mask.data()) == 0) add_openmp_places(mask);
    return mask;
  });
}

} // namespace

unsigned usable_cores() {
  const unsigned in_mask = CPU_COUNT_S(sizeof(Mask), process_mask().data());
  const unsigned allowed = in_mask > 0 ? in_mask : sysconf(_SC_NPROCESSORS_ONLN);
  static const std::optional<unsigned> quota = ControlGroups().quota_in_cores();
  return std::min(allowed, quota.value_or(allowed));
}

void use_all_cores() { sched_setaffinity(0, sizeof(Mask), process_mask().data()); }

} // namespace cliffless::os
