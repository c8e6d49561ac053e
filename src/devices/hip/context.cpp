#include "devices/hip/context.hpp"

#include "devices/hip/output_log.hpp"

namespace cliffless::hip {

unsigned Context::attribute(DeviceAttribute attribute) const {
  int value = 0;
  check(hip.hipDeviceGetAttribute(&value, attribute, device()));
  return value;
}

// The call for a single attribute is no use: ROCm 6.0 reads what an unknown pointer points to, and
// a size has only 32 bits.
PointerAttributes Context::attributes_of(const void* address) const {
  PointerAttributes attributes{};
  const Result result = hip.hipPointerGetAttributes(&attributes, address);
  if (result.status == Status::invalid_value) return {};
  check(result);
  return attributes;
}

gpu::MemoryPlace Context::place_of(const void* address) const {
  switch (attributes_of(address).type) {
  case MemoryType::unregistered: return gpu::MemoryPlace::pageable;
  case MemoryType::host:
  case MemoryType::managed: return gpu::MemoryPlace::pinned;
  default: return gpu::MemoryPlace::device;
  }
}

std::span<const std::byte> Context::allocation_at(const void* address) const {
  void* start = nullptr;
  std::size_t bytes = 0;
  // A failed call would become the program's hipGetLastError(). Registered pages have no start.
  if (place_of(address) == gpu::MemoryPlace::pageable ||
      hip.hipMemGetAddressRange(&start, &bytes, address).status != Status::success || !start ||
      !AddressRange::of(start, bytes).contains(address_of(address)))
    return {};
  return {static_cast<const std::byte*>(start), bytes};
}

Result Context::start_copy(void* to, const void* from, std::size_t bytes,
                           StreamHandle stream) const {
  return hip.hipMemcpyAsync(to, from, bytes, CopyKind::inferred, stream);
}

/// Each copy doubles the part that is done.
void Context::replicate(std::span<std::byte> memory, std::size_t period_bytes,
                        StreamHandle stream) {
  for (std::size_t done = period_bytes; done < memory.size(); done *= 2)
    check(start_copy(&memory[done], memory.data(), std::min(done, memory.size() - done), stream));
}

/// Kernels that run at the same time cannot share a log.
struct Context::StreamLog {
  OutputLog log;
  std::atomic<StreamHandle> user; ///< Null while it is free.
  StreamLog* next = nullptr;
  amdgpu_abi::Output parameter{};
};

Context::StreamLog& Context::add_log(StreamHandle stream) {
  const auto freed_by = [](const DriverFunction<void*>& function) {
    return [&function](void* block) { std::ignore = function(block); };
  };
  void *host = nullptr, *device = nullptr;
  check(driver.allocate_host(&host, sizeof(amdgpu_abi::Log), gpu::host_portable_and_mapped));
  std::unique_ptr<void, decltype(freed_by(driver.free))> memory(host, freed_by(driver.free_host));
  check(driver.allocate(&device, sizeof(std::uint64_t)));
  decltype(memory) counter(device, freed_by(driver.free));
  check(driver.memset_8(device, 0, sizeof(std::uint64_t), stream));

  auto* added =
      new StreamLog{{memory.release(), static_cast<std::uint64_t*>(counter.release())}, stream};
  while (!logs_.compare_exchange_weak(added->next, added)) {
  }
  return *added;
}

Context::StreamLog& Context::log_of(StreamHandle stream) {
  for (const StreamHandle wanted : {stream, StreamHandle{}})
    for (StreamLog* each = logs_; each; each = each->next)
      if (StreamHandle user = wanted; each->user.compare_exchange_strong(user, stream))
        return *each;
  return add_log(stream);
}

void* Context::output_parameter(StreamHandle stream) {
  StreamLog& own = log_of(stream);
  own.parameter = own.log.parameter();
  return &own.parameter;
}

void Context::end_output(StreamHandle stream) noexcept {
  for (StreamLog* each = logs_; each; each = each->next)
    if (each->user == stream) each->user = nullptr;
}

/// A command may have waited for the kernels of any stream.
void Context::deliver_output() {
  for (StreamLog* each = logs_; each; each = each->next) {
    each->log.flush();
    if (each->log.has_failed()) cause_of_loss_ = "a kernel failed an assertion or reached a trap";
  }
  if (const char* cause = cause_of_loss_) throw loss(cause);
}

void Context::lose(const char* cause) {
  cause_of_loss_ = cause;
  throw loss(cause);
}

} // namespace cliffless::hip
