// The CUDA device on a real GPU.
#include "devices/common.hpp"
#include "devices/device.hpp"
#include "helpers.hpp"

namespace cliffless::test {
namespace {

/// Adds its tile's row to the counter that the closure points to.
constexpr const char* add_row_ptx = R"(
.version 7.0
.target sm_61
.address_size 64

.visible .entry add_row(.param .align 8 .b8 closure[8], .param .align 8 .b8 arguments[128]) {
  .reg .u32 %block;
  .reg .u64 %counter, %first_row, %row;

  ld.param.u64 %counter, [closure];
  ld.param.u64 %first_row, [arguments + 104];
  mov.u32 %block, %ctaid.y;
  cvt.u64.u32 %row, %block;
  add.u64 %row, %row, %first_row;
  red.add.u64 [%counter], %row;
  ret;
}
)";
static_assert(sizeof(LaunchArguments) >= 128 && offsetof(LaunchArguments, first_tile) == 96);

class Gpu : public testing::Test {
protected:
  void SetUp() override {
    const DeviceList& list = available_devices();
    if (list.devices.empty() || !list.devices[0]->properties().is_gpu)
      GTEST_SKIP() << list.problems.at(0);
    device = list.devices[0];
    stream = device->create_stream();
    memory = static_cast<std::byte*>(device->allocate(memory_bytes, 1, MemoryKind::device));
    stream->fill(memory, bytes_of(0.0), memory_bytes / sizeof(double), nullptr);
  }

  void TearDown() override {
    stream.reset();
    if (memory) device->free(memory, memory_bytes, MemoryKind::device);
  }

  /// Like all executables, it is never destroyed.
  const Executable& add_row() const {
    static const Executable* const kernel =
        device->load({device->assemble(add_row_ptx, "add_row"), {}, {}}, "add_row").release();
    return *kernel;
  }

  std::uint64_t counter(Stream& by) const {
    std::uint64_t value = 0;
    by.wait(by.copy(&value, memory, sizeof value, nullptr));
    return value;
  }

  static constexpr std::size_t memory_bytes = 32 * mebibyte;
  Device* device = nullptr;
  std::unique_ptr<Stream> stream;
  std::byte* memory = nullptr;
};

TEST_F(Gpu, FillsTakeAnyPatternAtAnyAlignment) {
  std::vector<std::byte> result(memory_bytes);
  for (const std::size_t pattern_bytes : {2, 4, 24, 20'001}) {
    const auto pattern = varied_bytes(pattern_bytes);
    const std::size_t count = (memory_bytes - 100) / pattern_bytes;
    stream->fill(memory, bytes_of(0), memory_bytes / sizeof(int), nullptr);
    stream->fill(memory + 6, pattern, count, nullptr);
    stream->wait(stream->copy(result.data(), memory, memory_bytes, nullptr));
    EXPECT_TRUE(holds_fill(result, 6, pattern, count)) << pattern_bytes;
  }
}

TEST_F(Gpu, PinnedMemoryIsAlignedAndCanBeFilled) {
  auto* pinned = static_cast<int*>(device->allocate(12, 1, MemoryKind::shared));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pinned) % 256, 0U);
  stream->wait(stream->fill(pinned, bytes_of(7), 3, nullptr));
  EXPECT_EQ(pinned[2], 7);
  device->free(pinned, 12, MemoryKind::shared);
}

TEST_F(Gpu, TallGridRunsEachRowOnceWithLargeLocalMemory) {
  constexpr std::uint64_t rows = 200'003;
  const std::uint64_t local_bytes = device->properties().local_memory_bytes;
  stream->launch(add_row(), bytes_of(memory), {.global = {1, rows, 1}, .local_bytes = local_bytes},
                 nullptr);
  EXPECT_EQ(counter(*stream), rows * (rows - 1) / 2);
}

TEST_F(Gpu, AnotherStreamSeesAllThatItWaitedFor) {
  Ticket last{};
  for (int i = 0; i < 5000; ++i)
    last = stream->launch(add_row(), bytes_of(memory), {.global = {1, 2, 1}}, nullptr);
  const auto follower = device->create_stream();
  follower->wait_for(*stream, last);
  EXPECT_EQ(counter(*follower), 5000U);
  EXPECT_TRUE(stream->done(last));
}

TEST_F(Gpu, TimingStartsAfterSubmission) {
  const auto timing = std::make_shared<Timing>();
  const std::uint64_t before = now_ns();
  stream->wait(stream->fill(memory, bytes_of(1.0), memory_bytes / sizeof(double), timing));
  EXPECT_LE(before, timing->start);
  EXPECT_LT(timing->start, timing->end);
}

TEST_F(Gpu, BadPtxGivesTheDriversLog) {
  std::string ptx = add_row_ptx;
  ptx.replace(ptx.find("ret;"), 3, "nonsense");
  EXPECT_TRUE(
      fails_with(Error::Kind::build, {"nonsense"}, [&] { device->assemble(ptx, "add_row"); }));
}

} // namespace
} // namespace cliffless::test
