#include "memory/allocations.hpp"
#include "memory/block_pool.hpp"

#include <gtest/gtest.h>

namespace cliffless {
namespace {

/// Its pool holds a sixteenth of its memory. It has no streams, and so is always idle.
class CountingDevice final : public Device {
public:
  explicit CountingDevice(std::size_t memory_bytes, bool shares_host_memory = false) {
    properties_.memory_bytes = memory_bytes;
    properties_.shares_host_memory = shares_host_memory;
  }

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }

  void* allocate(std::size_t bytes, std::size_t, MemoryKind) override {
    if (used + bytes > properties_.memory_bytes) throw Error(Error::Kind::out_of_memory, "full");
    used += bytes;
    return operator new(bytes + 1, alignment);
  }
  void free(void* address, std::size_t bytes, MemoryKind) override {
    used -= bytes;
    operator delete(address, alignment);
  }

  std::unique_ptr<Stream> create_stream() override { return nullptr; }
  std::string assemble(std::string code, const std::string&) override { return code; }
  std::unique_ptr<Executable> load(const CompiledKernel&, const std::string&) override {
    return nullptr;
  }

  std::atomic<std::size_t> used = 0;

private:
  static constexpr std::align_val_t alignment{128};

  DeviceProperties properties_;
  const TargetDescription target_{};
};

class BlockPool : public testing::Test {
protected:
  ~BlockPool() override { block_pool::empty(device); }

  void* allocate(std::size_t bytes, MemoryKind kind = MemoryKind::device) {
    return allocations().allocate(device, bytes, 1, kind, {});
  }

  static inline CountingDevice& device = *new CountingDevice(16 * mebibyte);
};

TEST_F(BlockPool, OnAGpuABlockServesOnlyItsOwnSizeAndKind) {
  void* first = allocate(1000);
  allocations().free(first);
  void *smaller = allocate(999), *on_host = allocate(1000, MemoryKind::host),
       *same = allocate(1000);
  EXPECT_EQ(same, first);
  EXPECT_EQ(device.used, 2999U);
  for (void* memory : {smaller, on_host, same}) allocations().free(memory);
}

TEST_F(BlockPool, OnACpuTheSmallestBlockThatIsALittleLongerServes) {
  static CountingDevice& cpu = *new CountingDevice(1024 * mebibyte, /*shares_host_memory=*/true);
  const auto allocate = [](std::size_t mebibytes) {
    return allocations().allocate(cpu, mebibytes * mebibyte, 1, MemoryKind::device, {});
  };
  void *of_17 = allocate(17), *of_18 = allocate(18);
  for (void* memory : {of_17, of_18}) allocations().free(memory);
  void *of_15 = allocate(15), *of_16 = allocate(16);
  EXPECT_EQ(of_16, of_17);
  EXPECT_EQ(allocations().owner_of(of_16).value_or(Allocation()).bytes, 16 * mebibyte);
  EXPECT_EQ(cpu.used, (15 + 17 + 18) * mebibyte);
  for (void* memory : {of_15, of_16}) allocations().free(memory);
  block_pool::empty(cpu);
  EXPECT_EQ(cpu.used, 0U);
}

TEST_F(BlockPool, ItsBytesAndItsBlocksAreBounded) {
  for (std::size_t bytes = 1; bytes <= 200; ++bytes) allocations().free(allocate(bytes));
  EXPECT_LE(device.used, 64 * 200U);
  for (std::size_t extra = 0; extra < 100; ++extra)
    allocations().free(allocate(300 * kibibyte + extra));
  EXPECT_LE(device.used, mebibyte);
}

TEST_F(BlockPool, ItIsEmptiedBeforeAnAllocationFails) {
  allocations().free(allocate(mebibyte));
  allocations().free(allocate(16 * mebibyte));
  EXPECT_THROW(allocate(17 * mebibyte), Error);
  EXPECT_EQ(device.used, 0U);
}

} // namespace
} // namespace cliffless
