// The host's cores as a device. Its memory is laid out for kernels that sweep several arrays at
// once.
#include "devices/cpu/device.hpp"

#include "devices/common.hpp"
#include "devices/cpu/loader.hpp"
#include "devices/cpu/operations.hpp"
#include "os/cores.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

#include <cstdlib>

namespace cliffless::cpu {
namespace {

/// Addresses this far apart fall in the same set of the first-level cache.
constexpr std::size_t cache_way = 4 * kibibyte;

/// Keeps one past the end inside the block.
constexpr std::size_t padding = 1;

/// A block starts at a multiple of `boundary`, and the user's bytes less than `spread` after that.
struct SizeClass {
  std::size_t boundary, spread;
  bool mapped;
};

SizeClass size_class(std::size_t bytes) {
  if (bytes >= os::huge_page_bytes()) return {os::huge_page_bytes(), 128 * kibibyte, true};
  if (bytes >= 8 * cache_way) return {cache_way, cache_way, false};
  return {min_alignment, min_alignment, false};
}

std::span<std::byte> block_of(void* address, std::size_t bytes) {
  const std::size_t offset = address_of(address) % size_class(bytes).boundary;
  return {static_cast<std::byte*>(address) - offset, offset + bytes + padding};
}

/// Each step moves on by five times `cache_way`, and by a little over a quarter of one.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count = 0;
  return count.fetch_add(1, std::memory_order_relaxed) * (5 * cache_way + 9 * min_alignment);
}

[[noreturn]] void refuse(std::size_t bytes, const std::string& reason) {
  throw Error(Error::Kind::out_of_memory,
              "cannot allocate " + std::to_string(bytes) + " bytes of host memory: " + reason);
}

/// Linux may promise memory that it can never deliver, and kill the process when it is touched.
void refuse_overcommit(std::size_t bytes) {
  const auto [physical, swap] = os::machine_memory();
  const std::size_t total = physical + swap;
  if (bytes > total) refuse(bytes, "this process may have " + std::to_string(total) + " in all");
}

void* map_huge_pages(std::size_t bytes, std::size_t alignment) {
  const AddressRange pages =
      os::map_aligned(round_up(bytes, os::page_bytes()), os::Access::read_write, alignment);
  if (!pages.empty()) os::prefer_huge_pages(pages);
  return pages.data();
}

class CpuDevice final : public Device {
public:
  explicit CpuDevice(const Settings& settings)
      : properties_(host_properties(settings.threads ? *settings.threads : os::usable_cores())),
        target_(host_target(settings.simd_limit)) {}

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }

  /// Large blocks get huge pages, and successive blocks start in different cache sets.
  void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind) override {
    const auto [boundary, spread, mapped] = size_class(bytes);
    if (mapped) refuse_overcommit(bytes);
    alignment = std::max(alignment, min_alignment);
    const std::size_t offset =
        spread > alignment ? round_down(next_stagger() % spread, alignment) : 0;
    const std::size_t length = offset + bytes + padding;
    alignment = std::max(alignment, boundary);

    void* block = nullptr;
    if (mapped)
      block = map_huge_pages(length, alignment);
    else if (posix_memalign(&block, alignment, length) != 0)
      block = nullptr;
    if (!block) refuse(bytes, "the system has none left for this process");
    return static_cast<std::byte*>(block) + offset;
  }

  void free(void* address, std::size_t bytes, MemoryKind) override {
    const std::span<std::byte> block = block_of(address, bytes);
    if (size_class(bytes).mapped)
      os::unmap(AddressRange::of(block.data(), block.size()));
    else
      std::free(block.data());
  }

  Hardware hardware() const override {
    Hardware own;
    own.device_id = device_id_from(properties().name, properties().compute_units);
    own.knows_available_bytes = true;
    return own;
  }

  std::size_t available_bytes() override { return os::available_memory(); }

  std::span<std::byte> own_pages(void* address, std::size_t bytes) override {
    if (!size_class(bytes).mapped) return {};
    const std::span<std::byte> block = block_of(address, bytes);
    return {block.data(), round_up(block.size(), os::page_bytes())};
  }

  std::unique_ptr<Stream> create_stream() override {
    const std::lock_guard lock(mutex_);
    if (!pool_) pool_ = new ThreadPool(properties_.compute_units);
    return cpu::create_stream(*pool_, target_.cache_bytes);
  }

  std::uint32_t reduction_pieces(const Executable& executable,
                                 const Geometry& geometry) const override {
    const LaunchPlan& plan = executable.plan;
    return plan.state_size > 0 ? schedule_launch(plan, geometry, properties_.compute_units).pieces
                               : 0;
  }

  void load_libraries() noexcept override { cpu::load_libraries(); }

  std::string assemble(std::string code, const std::string&) override { return code; }

  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    return std::make_unique<CpuExecutable>(assembled, name);
  }

private:
  const DeviceProperties properties_;
  const TargetDescription target_;
  os::LeafMutex mutex_;
  ThreadPool* pool_ = nullptr;
};

} // namespace

DeviceList find_devices(const Settings& settings) { return {{new CpuDevice(settings)}, {}}; }

} // namespace cliffless::cpu
