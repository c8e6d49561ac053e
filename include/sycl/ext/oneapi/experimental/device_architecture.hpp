// sycl_ext_oneapi_device_architecture. A kernel is compiled with its device's architecture as a
// constant, so the branches for others cost nothing.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <sycl/detail/config.hpp>

#define SYCL_EXT_ONEAPI_DEVICE_ARCHITECTURE 1

// clang-format off
/// The name, and the three parts of the version that the hardware reports.
#define CLIFFLESS_INTEL_GPUS(X)                                                                    \
  X(bdw, 8, 0, 0) X(skl, 9, 0, 9) X(kbl, 9, 1, 9) X(cfl, 9, 2, 9) X(apl, 9, 3, 0) X(glk, 9, 4, 0)  \
  X(whl, 9, 5, 0) X(aml, 9, 6, 0) X(cml, 9, 7, 0) X(icllp, 11, 0, 0) X(ehl, 11, 2, 0)              \
  X(tgllp, 12, 0, 0) X(rkl, 12, 1, 0) X(adl_s, 12, 2, 0) X(adl_p, 12, 3, 0) X(adl_n, 12, 4, 0)     \
  X(dg1, 12, 10, 0) X(acm_g10, 12, 55, 8) X(acm_g11, 12, 56, 5) X(acm_g12, 12, 57, 0)              \
  X(pvc, 12, 60, 7) X(pvc_vg, 12, 61, 7) X(mtl_u, 12, 70, 4) X(mtl_h, 12, 71, 4)                   \
  X(arl_h, 12, 74, 4) X(bmg_g21, 20, 1, 4) X(bmg_g31, 20, 2, 0) X(lnl_m, 20, 4, 4)                 \
  X(ptl_h, 30, 0, 4) X(ptl_u, 30, 1, 1) X(wcl, 30, 3, 0)
/// The compute capability.
#define CLIFFLESS_NVIDIA_GPUS(X)                                                                   \
  X(5, 0) X(5, 2) X(5, 3) X(6, 0) X(6, 1) X(6, 2) X(7, 0) X(7, 2) X(7, 5) X(8, 0) X(8, 6) X(8, 7)  \
  X(8, 9) X(9, 0)
#define CLIFFLESS_AMD_GPUS(X)                                                                      \
  X(700) X(701) X(702) X(703) X(704) X(705) X(801) X(802) X(803) X(805) X(810) X(900) X(902)       \
  X(904) X(906) X(908) X(909) X(90a) X(90c) X(940) X(941) X(942) X(1010) X(1011) X(1012) X(1013)   \
  X(1030) X(1031) X(1032) X(1033) X(1034) X(1035) X(1036) X(1100) X(1101) X(1102) X(1103) X(1150)  \
  X(1151) X(1200) X(1201)
// clang-format on

CLIFFLESS_BEGIN_SYCL

namespace ext::oneapi::experimental {
enum class arch_category : std::uint8_t { intel_gpu = 2, nvidia_gpu, amd_gpu };
} // namespace ext::oneapi::experimental

namespace detail {

using ext::oneapi::experimental::arch_category;

/// A GPU that has no enumerator has such a value too, so that kernels can compare it with others.
constexpr std::uint32_t gpu_architecture(arch_category family, std::uint32_t major,
                                         std::uint32_t minor) {
  return static_cast<std::uint32_t>(family) << 24 | major << 12 | minor << 4;
}

} // namespace detail

namespace ext::oneapi::experimental {

// NOLINTNEXTLINE(readability-enum-initial-value)
enum class architecture : std::uint32_t {
  unknown = 0,
  x86_64 = 1 << 24,
  intel_cpu_spr,
  intel_cpu_gnr,

#define CLIFFLESS_INTEL_GPU(name, major, minor, revision)                                          \
  intel_gpu_##name = detail::gpu_architecture(arch_category::intel_gpu, major, minor),             \
  intel_gpu_##major##_##minor##_##revision = intel_gpu_##name,
#define CLIFFLESS_NVIDIA_GPU(major, minor)                                                         \
  nvidia_gpu_sm_##major##minor = detail::gpu_architecture(arch_category::nvidia_gpu, major, minor),
#define CLIFFLESS_AMD_GPU(number)                                                                  \
  amd_gpu_gfx##number = detail::gpu_architecture(arch_category::amd_gpu, 0, 0x##number),
  // clang-format off
  CLIFFLESS_INTEL_GPUS(CLIFFLESS_INTEL_GPU)
  CLIFFLESS_NVIDIA_GPUS(CLIFFLESS_NVIDIA_GPU)
  CLIFFLESS_AMD_GPUS(CLIFFLESS_AMD_GPU)
#undef CLIFFLESS_INTEL_GPU
#undef CLIFFLESS_NVIDIA_GPU
#undef CLIFFLESS_AMD_GPU

  intel_gpu_bxt = intel_gpu_apl,
  // clang-format on
  intel_gpu_icl = intel_gpu_icllp,
  intel_gpu_jsl = intel_gpu_ehl,
  intel_gpu_tgl = intel_gpu_tgllp,
  intel_gpu_rpl_s = intel_gpu_adl_s,
  intel_gpu_dg2_g10 = intel_gpu_acm_g10,
  intel_gpu_dg2_g11 = intel_gpu_acm_g11,
  intel_gpu_dg2_g12 = intel_gpu_acm_g12,
  intel_gpu_mtl_s = intel_gpu_mtl_u,
  intel_gpu_arl_u = intel_gpu_mtl_u,
  intel_gpu_arl_s = intel_gpu_mtl_u,
  nvidia_gpu_sm_90a = nvidia_gpu_sm_90 + 1,
};

namespace info::device {
struct architecture {
  using return_type = experimental::architecture;
};
} // namespace info::device

} // namespace ext::oneapi::experimental

namespace detail {

using ext::oneapi::experimental::architecture;

constexpr arch_category family_of(architecture member) {
  return static_cast<arch_category>(static_cast<std::uint32_t>(member) >> 24);
}

inline architecture this_architecture() {
  return static_cast<architecture>(__cliffless_architecture());
}

#define CLIFFLESS_ARCHITECTURE_TEST(name, op, chain)                                               \
  template <architecture Other, typename Function> auto name(Function function) {                  \
    const architecture own = detail::this_architecture();                                          \
    return (chain).call_if(detail::family_of(own) == detail::family_of(Other) && own op Other,     \
                           function);                                                              \
  }

/// The tests whose names begin with `is`, as the next link of a chain.
#define CLIFFLESS_ARCHITECTURE_TESTS(is, chain)                                                    \
  template <architecture... Listed, typename Function> auto is(Function function) {                \
    return (chain).call_if(((detail::this_architecture() == Listed) || ...), function);            \
  }                                                                                                \
  template <arch_category First, arch_category... Rest, typename Function>                         \
  auto is(Function function) {                                                                     \
    const arch_category own = detail::family_of(detail::this_architecture());                      \
    return (chain).call_if(((own == First) || ... || (own == Rest)), function);                    \
  }                                                                                                \
  template <architecture Least, architecture Greatest, typename Function>                          \
  auto is##_between(Function function) {                                                           \
    static_assert(detail::family_of(Least) == detail::family_of(Greatest),                         \
                  "the two architectures must be of one family");                                  \
    const architecture own = detail::this_architecture();                                          \
    return (chain).call_if(Least <= own && own <= Greatest, function);                             \
  }                                                                                                \
  CLIFFLESS_ARCHITECTURE_TEST(is##_lt, <, chain)                                                   \
  CLIFFLESS_ARCHITECTURE_TEST(is##_le, <=, chain)                                                  \
  CLIFFLESS_ARCHITECTURE_TEST(is##_gt, >, chain)                                                   \
  CLIFFLESS_ARCHITECTURE_TEST(is##_ge, >=, chain)

/// The specification's unnamed "else" class.
struct ArchitectureChain {
  template <typename Function> ArchitectureChain call_if(bool condition, Function& function) const {
    if (!is_decided && condition) function();
    return {is_decided || condition};
  }

  template <typename Function> void otherwise(Function function) { call_if(true, function); }
  CLIFFLESS_ARCHITECTURE_TESTS(else_if_architecture_is, *this)

  bool is_decided = false;
};

} // namespace detail

namespace ext::oneapi::experimental {
CLIFFLESS_ARCHITECTURE_TESTS(if_architecture_is, detail::ArchitectureChain())
} // namespace ext::oneapi::experimental

#undef CLIFFLESS_ARCHITECTURE_TEST
#undef CLIFFLESS_ARCHITECTURE_TESTS

CLIFFLESS_END_SYCL
