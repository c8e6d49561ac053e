// The driver keeps the addresses of device memory reserved and inaccessible on the host. With its
// virtual memory functions, what lies behind an address can also be exchanged.

#include "devices/cuda/context.hpp"
#include "support/error.hpp"

namespace cliffless::cuda {
namespace {

/// The first that maps host memory as it maps device memory.
constexpr int oldest_driver = 12020;

constexpr Location host_memory{Location::Type::host_node, 0};

/// What has been mapped of it outlives this handle.
class PhysicalMemory {
public:
  PhysicalMemory(const Context& context, Location location, std::size_t bytes)
      : context_(context), bytes_(bytes) {
    const PhysicalProperties properties{.location = location};
    context.check(context.driver.cuMemCreate(&handle_, bytes, &properties, 0));
  }
  PhysicalMemory(const PhysicalMemory&) = delete;
  ~PhysicalMemory() { std::ignore = context_.driver.cuMemRelease(handle_); }

  void map_at(void* address, Location user) const {
    context_.check(context_.driver.cuMemMap(address, bytes_, 0, handle_, 0));
    const AccessRight right{user};
    context_.check(context_.driver.cuMemSetAccess(address, bytes_, &right, 1));
  }

  /// Maps it at new addresses.
  std::byte* map(std::size_t alignment, Location user) const {
    const Driver& driver = context_.driver;
    void* address = nullptr;
    context_.check(driver.cuMemAddressReserve(&address, bytes_, alignment, nullptr, 0));
    try {
      map_at(address, user);
    } catch (const Error&) {
      std::ignore = driver.cuMemUnmap(address, bytes_);
      std::ignore = driver.cuMemAddressFree(address, bytes_);
      throw;
    }
    return static_cast<std::byte*>(address);
  }

private:
  const Context& context_;
  const std::size_t bytes_;
  PhysicalHandle handle_ = 0;
};

class CudaOverlayMemory final : public OverlayMemory {
public:
  CudaOverlayMemory(Context& context, DeviceHandle device)
      : context_(context), driver_(context.driver), gpu_{Location::Type::device, device} {}

  const DriverIdentity& driver() const override { return identity_; }

  std::byte* allocate(std::size_t bytes, std::size_t alignment) override {
    const Context::Current current(context_);
    return PhysicalMemory(context_, gpu_, bytes).map(alignment, gpu_);
  }

  void free(std::byte* address, std::size_t bytes) noexcept override {
    ignoring_errors([&] {
      std::ignore = driver_.cuMemUnmap(address, bytes);
      std::ignore = driver_.cuMemAddressFree(address, bytes);
    });
  }

  void move_to_host(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    const PhysicalMemory memory(context_, host_memory, bytes);
    copy_into(memory, address, bytes);
    context_.check(driver_.cuMemUnmap(address, bytes));
    memory.map_at(address, gpu_);

    const auto grant = [&](Location user) {
      const AccessRight right{user};
      return driver_.cuMemSetAccess(address, bytes, &right, 1);
    };
    context_.check(grant(host_memory));
    int count = 0;
    context_.check(driver_.cuDeviceGetCount(&count));
    // A GPU that cannot have it faults if it tries.
    for (int other = 0; other < count; ++other)
      if (other != gpu_.id) std::ignore = grant({Location::Type::device, other});
  }

  bool pin(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    return driver_.cuMemHostRegister(address, bytes, host_portable_and_mapped).status ==
           Status::success;
  }

  void unpin(std::byte* address) noexcept override {
    ignoring_errors([&] { std::ignore = driver_.cuMemHostUnregister(address); });
  }

private:
  template <typename Calls> void ignoring_errors(Calls calls) noexcept {
    try {
      const Context::Current current(context_);
      calls();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
      // The error is sticky, so the next call reports it.
    }
  }

  void copy_into(const PhysicalMemory& memory, const std::byte* from, std::size_t bytes) {
    const auto unmap = [&](std::byte* address) { free(address, bytes); };
    const std::unique_ptr<std::byte, decltype(unmap)> to(memory.map(granule, gpu_), unmap);
    const std::unique_ptr<Stream> stream = create_stream(context_);
    stream->wait(stream->copy(to.get(), from, bytes, nullptr));
  }

  Context& context_;
  const Driver& driver_;
  const Location gpu_;
  const DriverIdentity identity_{"libcuda.so", {"libcuda.so", "libcudadebugger.", "libnvidia-"}};
};

} // namespace

std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context, DeviceHandle device) {
  if (context.driver.version < oldest_driver ||
      context.attribute(DeviceAttribute::manages_virtual_memory) == 0)
    return nullptr;
  return std::make_unique<CudaOverlayMemory>(context, device);
}

} // namespace cliffless::cuda
