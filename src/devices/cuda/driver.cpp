#include "devices/cuda/driver.hpp"

#include "os/libraries.hpp"
#include "support/error.hpp"

namespace cliffless::cuda {
namespace {

constexpr int oldest_version = 11000;

/// The driver's compiler registers its exit handlers while it is loaded, and hangs once they have
/// run. Loaded before the program's globals are constructed, it outlasts them.
[[gnu::constructor]] void load_compiler() {
  os::Library("libnvidia-ptxjitcompiler.so.1").discard_exit_handlers();
}

} // namespace

void Driver::bind_common_functions(const os::Library& library) {
  bind(get_error_name, library, "cuGetErrorName");
  bind(get_error_string, library, "cuGetErrorString");
  bind(device_count, library, "cuDeviceGetCount");
  bind(retain_primary_context, library, "cuDevicePrimaryCtxRetain");
  bind(get_current_context, library, "cuCtxGetCurrent");
  bind(set_current_context, library, "cuCtxSetCurrent");
  bind(memory_info, library, "cuMemGetInfo", "_v2");
  bind(allocate, library, "cuMemAlloc", "_v2");
  bind(free, library, "cuMemFree", "_v2");
  bind(allocate_host, library, "cuMemHostAlloc");
  bind(free_host, library, "cuMemFreeHost");
  bind(register_host, library, "cuMemHostRegister", "_v2");
  bind(unregister_host, library, "cuMemHostUnregister");
  bind(create_physical, library, "cuMemCreate");
  bind(release_physical, library, "cuMemRelease");
  bind(reserve_addresses, library, "cuMemAddressReserve");
  bind(free_addresses, library, "cuMemAddressFree");
  bind(map, library, "cuMemMap");
  bind(unmap, library, "cuMemUnmap");
  bind(set_access, library, "cuMemSetAccess");
  bind(memset_8, library, "cuMemsetD8Async");
  bind(memset_16, library, "cuMemsetD16Async");
  bind(memset_32, library, "cuMemsetD32Async");
  bind(create_stream, library, "cuStreamCreate");
  bind(destroy_stream, library, "cuStreamDestroy", "_v2");
  bind(query_stream, library, "cuStreamQuery");
  bind(synchronize_stream, library, "cuStreamSynchronize");
  bind(stream_wait_event, library, "cuStreamWaitEvent");
  bind(create_event, library, "cuEventCreate");
  bind(record_event, library, "cuEventRecord");
  bind(query_event, library, "cuEventQuery");
  bind(synchronize_event, library, "cuEventSynchronize");
  bind(elapsed_time, library, "cuEventElapsedTime");
  bind(load_module, library, "cuModuleLoadData");
  bind(get_function, library, "cuModuleGetFunction");
  bind(get_function_attribute, library, "cuFuncGetAttribute");
  bind(resident_blocks, library, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  bind(launch_kernel, library, "cuLaunchKernel");
  if (library.symbol("cuCtxSynchronize")) bind(synchronize_context, library, "cuCtxSynchronize");
}

Driver::Driver(const std::string& file) : gpu::Driver("NVIDIA") {
  const os::Library library(file);
  if (!library) throw Error(Error::Kind::unsupported, "no NVIDIA driver: " + library.error());
#define CLIFFLESS_BIND(function, suffix, ...) bind(function, library, #function, suffix);
  CLIFFLESS_CUDA_FUNCTIONS(CLIFFLESS_BIND)
  if (library.symbol("cuDeviceCanAccessPeer")) {
    CLIFFLESS_CUDA_PEER_FUNCTIONS(CLIFFLESS_BIND)
  }
#undef CLIFFLESS_BIND
  bind_common_functions(library);
  if (library.symbol("cuDeviceGetUuid_v2")) bind(cuDeviceGetUuid, library, "cuDeviceGetUuid_v2");
  if (library.symbol("cuGraphInstantiateWithFlags"))
    bind(cuGraphInstantiateWithFlags, library, "cuGraphInstantiateWithFlags");

  // They would run before the destructors of the globals that the program has already constructed,
  // and the driver would then refuse to write such a buffer back. They only release what the end of
  // the process releases too.
  library.discard_exit_handlers();
  if (const Result result = cuInit(0); result.status != Status::success) {
    const char* summary = result.status == Status::no_device ? "the NVIDIA driver sees no GPU: "
                                                             : "the NVIDIA driver does not start: ";
    throw Error(Error::Kind::runtime, summary + describe(result));
  }
  check(cuDriverGetVersion(&version));
  if (version < oldest_version)
    throw Error(Error::Kind::unsupported, "the NVIDIA driver is too old: it offers CUDA " +
                                              version_text(version) + ", and " +
                                              version_text(oldest_version) + " is needed");
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

} // namespace cliffless::cuda
