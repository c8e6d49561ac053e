#include "devices/cpu/device.hpp"

#include "devices/cpu/host.hpp"
#include "devices/cpu/memory.hpp"
#include "devices/cpu/stream.hpp"
#include "os/process.hpp"

namespace cliffless::cpu {
namespace {

class CpuDevice final : public Device {
public:
  explicit CpuDevice(const Settings& settings)
      : properties_(host_properties(settings.threads ? *settings.threads : os::usable_cores())),
        target_(host_target(settings.simd_limit)) {}

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }

  void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind) override {
    return allocate_memory(bytes, alignment);
  }

  void free(void* address, std::size_t bytes, MemoryKind) override { free_memory(address, bytes); }

  std::size_t available_bytes() override { return os::available_memory(); }

  std::span<std::byte> own_pages(void* address, std::size_t bytes) override {
    return mapping_of(address, bytes);
  }

  std::unique_ptr<Stream> create_stream() override {
    const std::lock_guard lock(mutex_);
    if (!pool_) pool_ = new ThreadPool(properties_.compute_units);
    return cpu::create_stream(
        *pool_, {pool_->worker_count(), target_.cache_bytes, pool_->worker_stack_bytes()});
  }

  std::string assemble(std::string code) override { return code; }

  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    return std::make_unique<CpuExecutable>(assembled, name);
  }

private:
  const DeviceProperties properties_;
  const TargetDescription target_;
  std::mutex mutex_;
  ThreadPool* pool_ = nullptr;
};

} // namespace

DeviceList find_devices(const Settings& settings) { return {{new CpuDevice(settings)}, {}}; }

} // namespace cliffless::cpu
