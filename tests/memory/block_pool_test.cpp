#include "memory/allocations.hpp"
#include "memory/block_pool.hpp"

#include <gtest/gtest.h>

namespace cliffless {
namespace {

/// Has room for 16 MiB, so its pool holds one. It has no streams, and so is always idle.
class CountingDevice final : public Device {
public:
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

  const DeviceProperties properties_ = [] {
    DeviceProperties properties;
    properties.memory_bytes = 16 * mebibyte;
    return properties;
  }();
  const TargetDescription target_{};
};

class BlockPool : public testing::Test {
protected:
  ~BlockPool() override { block_pool::empty(device); }

  void* allocate(std::size_t bytes, MemoryKind kind = MemoryKind::device) {
    return allocations().allocate(device, bytes, 1, kind, {});
  }

  static inline CountingDevice& device = *new CountingDevice;
};

TEST_F(BlockPool, ABlockServesOnlyItsOwnSizeAndKind) {
  void* first = allocate(1000);
  allocations().free(first);
  void *smaller = allocate(999), *on_host = allocate(1000, MemoryKind::host),
       *same = allocate(1000);
  EXPECT_EQ(same, first);
  EXPECT_EQ(device.used, 2999U);
  for (void* memory : {smaller, on_host, same}) allocations().free(memory);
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
