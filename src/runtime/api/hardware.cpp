// The extensions that ask about a device's hardware.
#include "runtime/api/hardware.hpp"

#include "runtime/errors.hpp"
#include "runtime/peers.hpp"

#include <sycl/device.hpp>

#include <algorithm>

using sycl::ext::oneapi::experimental::arch_category;
using sycl::ext::oneapi::experimental::architecture;

architecture cliffless::architecture_of(const DeviceProperties& device) {
  if (!device.is_gpu) return architecture::x86_64;
  const auto among = [&](arch_category family) {
    return architecture{
        sycl::detail::gpu_architecture(family, device.generation[0], device.generation[1])};
  };
  switch (device.vendor_id) {
  case amd_vendor_id: return among(arch_category::amd_gpu);
  case intel_vendor_id: return among(arch_category::intel_gpu);
  case nvidia_vendor_id: return among(arch_category::nvidia_gpu);
  default: return architecture::unknown;
  }
}

CLIFFLESS_BEGIN_SYCL

using cliffless::translated;

namespace {

#define CLIFFLESS_INTEL_GPU(name, ...) architecture::intel_gpu_##name,
#define CLIFFLESS_NVIDIA_GPU(major, minor) architecture::nvidia_gpu_sm_##major##minor,
#define CLIFFLESS_AMD_GPU(number) architecture::amd_gpu_gfx##number,
constexpr architecture named_architectures[] = {architecture::x86_64,
                                                CLIFFLESS_INTEL_GPUS(CLIFFLESS_INTEL_GPU)
                                                    CLIFFLESS_NVIDIA_GPUS(CLIFFLESS_NVIDIA_GPU)
                                                        CLIFFLESS_AMD_GPUS(CLIFFLESS_AMD_GPU)};

[[noreturn]] void refuse(const cliffless::Device& asked, const char* feature) {
  throw exception(errc::feature_not_supported,
                  asked.properties().name + " does not have aspect::" + feature);
}

} // namespace

architecture device::query(ext::oneapi::experimental::info::device::architecture) const {
  const architecture own = architecture_of(state_->properties());
  return std::ranges::count(named_architectures, own) > 0 ? own : architecture::unknown;
}

bool device::ext_oneapi_architecture_is(architecture other) const {
  return get_info<ext::oneapi::experimental::info::device::architecture>() == other;
}

bool device::ext_oneapi_architecture_is(arch_category family) const {
  return detail::family_of(architecture_of(state_->properties())) == family;
}

#define CLIFFLESS_ANSWER(name, Result, feature)                                                    \
  Result device::query(ext::intel::info::device::name) const {                                     \
    if (const auto answer = translated([&] { return state_->hardware().name; })) return *answer;   \
    refuse(*state_, #feature);                                                                     \
  }
CLIFFLESS_HARDWARE_INFO(CLIFFLESS_ANSWER)

std::uint64_t device::query(ext::intel::info::device::free_memory) const {
  if (!has(aspect::ext_intel_free_memory)) refuse(*state_, "ext_intel_free_memory");
  return std::min<std::uint64_t>(translated([&] { return state_->available_bytes(); }),
                                 state_->properties().memory_bytes);
}

bool device::ext_oneapi_can_access_peer(const device& peer, ext::oneapi::peer_access kind) const {
  using cliffless::PeerAccess;
  return translated([&] { return state_->peer_access(*peer.state_); }) >=
         (kind == ext::oneapi::peer_access::atomics_supported ? PeerAccess::atomic
                                                              : PeerAccess::plain);
}

void device::ext_oneapi_enable_peer_access(const device& peer) const {
  translated([&] { set_peer_access(*state_, *peer.state_, /*is_enabled=*/true); });
}

void device::ext_oneapi_disable_peer_access(const device& peer) const {
  translated([&] { set_peer_access(*state_, *peer.state_, /*is_enabled=*/false); });
}

CLIFFLESS_END_SYCL
