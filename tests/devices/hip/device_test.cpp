// The HIP device against the mock. What needs a kernel is in api_test.cpp.
#include "../helpers.hpp"
#include "devices/common.hpp"
#include "devices/hip/address_space.hpp"
#include "devices/hip/discovery.hpp"
#include "mock_hip.hpp"

#include <gmock/gmock.h>

namespace cliffless::test {
namespace {

using gpu::Status;
using testing::ElementsAre;
using testing::HasSubstr;

class HipSearch : public testing::Test {
protected:
  hip::Installation installation() {
    return {[this](const char* name) { return variables[name]; }, root.path()};
  }

  const DeviceList& find() {
    // Devices are never destroyed, and this keeps them from looking like leaks.
    static auto& all = *new std::vector<DeviceList>;
    return all.emplace_back(hip::find_devices(settings, installation()));
  }

  Device& device_for(const char* architecture) {
    hip.architecture = architecture;
    return *find().devices.at(0);
  }

  Settings settings =
      Settings::read([](std::string_view name) { return name == "CLIFFLESS_DEVICE" ? "hip" : ""; });
  std::map<std::string, std::string> variables;
  const TemporaryFolder root;
  const std::string ocml = root.write("opt/rocm/amdgcn/bitcode/ocml.bc", "");
  MockGpu& gpu = mock_gpu() = {};
  MockHip& hip = mock_hip() = {};
};

TEST_F(HipSearch, UnlessNamedItIsOnlyTriedWhereTheComputeDriverIs) {
  settings.device.reset();
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("this machine has no AMD GPU")));
  root.write("sys/class/drm/card0/device/vendor", "0x1002\n");
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("/dev/kfd is missing")));
  EXPECT_TRUE(gpu.calls.empty());
  root.write("dev/kfd", "");
  EXPECT_EQ(find().devices.size(), 1U);
}

TEST_F(HipSearch, NoGpuComesWithTheLikelyCause) {
  gpu.failures["hipGetDeviceCount"] = Status::no_device;
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("ROCm sees no GPU: /dev/kfd is missing")));
  root.write("dev/kfd", "");
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("HIP_VISIBLE_DEVICES")));
  std::filesystem::remove(root.path() + "/dev/kfd");
  root.write("dev/kfd/so that not even root can open it", "");
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("join the group")));
}

TEST_F(HipSearch, OldAndUnknownChipsAreLeftOut) {
  hip.architecture = "gfx803";
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("it is gfx803, and gfx900 or later")));
  hip.architecture = "gfx9999";
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("does not know")));
}

TEST_F(HipSearch, TheMathLibraryIsFoundInEachLayout) {
  EXPECT_EQ(find().devices.at(0)->target().math_library, ocml);
  std::filesystem::remove(ocml);
  EXPECT_THAT(find().problems, ElementsAre(HasSubstr("CLIFFLESS_OCML")));
  EXPECT_TRUE(find().devices.at(0)->properties().may_refuse_kernels);
  variables = {{"CONDA_PREFIX", root.path() + "/conda"}, {"ROCM_PATH", root.path() + "/chosen"}};
  // Each is preferred to those before it.
  for (const std::string folder :
       {"usr/lib/llvm-17/lib/clang/17", "usr/lib/clang/18", "usr/lib/x86_64-linux-gnu", "conda/lib",
        "opt/rocm/lib/llvm/lib/clang/19/lib", "chosen"}) {
    const std::string file = root.write(folder + "/amdgcn/bitcode/ocml.bc", "");
    EXPECT_EQ(hip::find_ocml(installation()), file);
  }
}

TEST_F(HipSearch, TheTargetIsTheChipWithItsFeatures) {
  const Device& cdna = device_for("gfx90a:sramecc+:xnack-");
  EXPECT_EQ(cdna.target().triple, "amdgcn-amd-amdhsa");
  EXPECT_EQ(cdna.target().cpu, "gfx90a");
  EXPECT_EQ(cdna.target().features, "sramecc+:xnack-");
  EXPECT_EQ(cdna.properties().generation[1], 0x90aU);
  EXPECT_THAT(cdna.properties().sub_group_sizes, ElementsAre(1, 2, 4, 8, 16, 32, 64));
  const Device& rdna = device_for("gfx1100");
  EXPECT_EQ(rdna.target().features, "");
  EXPECT_EQ(rdna.properties().generation[1], 0x1100U);
  EXPECT_EQ(rdna.properties().sub_group_sizes.back(), 32U);
  EXPECT_EQ(rdna.properties().driver_version, "HIP 6.3");
  EXPECT_EQ(rdna.hardware().pci_address, "0000:0c:00.0");
}

class Hip : public HipSearch {
protected:
  Device& device = *find().devices.at(0);
  std::unique_ptr<Stream> stream = device.create_stream();
};

TEST_F(Hip, FillsTakeAnyPatternAtAnyAlignment) {
  for (const std::size_t pattern_bytes : {1, 2, 3, 4, 8, 12, 20'001})
    for (const std::size_t offset : {0, 3, 132}) {
      const auto pattern = varied_bytes(pattern_bytes);
      const std::size_t count = divide_up(100'003, pattern_bytes);
      std::vector<std::byte> seen(offset + count * pattern_bytes + 32);
      auto* memory = static_cast<std::byte*>(device.allocate(seen.size(), 1, MemoryKind::device));
      stream->copy(memory, seen.data(), seen.size(), nullptr);
      stream->fill(memory + offset, pattern, count, nullptr);
      stream->wait(stream->copy(seen.data(), memory, seen.size(), nullptr));
      EXPECT_TRUE(holds_fill(seen, offset, pattern, count)) << pattern_bytes << " at " << offset;
      device.free(memory, seen.size(), MemoryKind::device);
    }
}

TEST_F(Hip, LargeCopiesOfPageableMemoryAreStaged) {
  const std::vector<std::byte> sent = varied_bytes(9 * mebibyte + 5);
  std::vector<std::byte> received(sent.size());
  void* memory = device.allocate(sent.size(), 1, MemoryKind::device);
  stream->copy(memory, sent.data(), sent.size(), nullptr);
  stream->wait(stream->copy(received.data(), memory, sent.size(), nullptr));
  EXPECT_TRUE(received == sent);
  EXPECT_EQ(gpu.calls["hipMemcpyAsync"], 2 * 5);
  device.free(memory, sent.size(), MemoryKind::device);
}

TEST_F(Hip, OnlyItsOwnAllocationsAreNativeAndOthersCauseNoError) {
  auto* memory = static_cast<std::byte*>(device.allocate(1000, 1, MemoryKind::device));
  EXPECT_EQ(device.native_allocation(memory + 500).data(), memory);
  EXPECT_TRUE(device.native_allocation(&settings).empty());
  EXPECT_EQ(gpu.calls["hipMemGetAddressRange"], 1);
  device.free(memory, 1000, MemoryKind::device);
}

TEST_F(Hip, FailuresNameHipsOwnFunctions) {
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"5000000000", "hipMalloc", "out of memory"},
                         [&] { device.allocate(5'000'000'000, 1, MemoryKind::device); }));
  EXPECT_TRUE(fails_with(Error::Kind::build, {}, [&] { device.load({"nonsense", {}, {}}, "a"); }));
}

TEST(HipAddresses, ComeRoundAgainOnlyWhenAllOthersHaveBeenUsed) {
  hip::AddressSpace space({100, 200});
  const auto take = [&](std::size_t bytes, std::size_t alignment = 1) {
    return space.take(bytes, alignment).begin;
  };
  EXPECT_EQ(take(30), 100U);
  EXPECT_EQ(take(10, 16), 144U);
  space.give_back(100);
  EXPECT_EQ(take(30), 154U);
  EXPECT_EQ(take(30), 100U);
  EXPECT_EQ(take(15), 184U);
  EXPECT_EQ(take(14), 130U);
  EXPECT_TRUE(space.take(2, 1).empty());
}

class HipOverlay : public Hip {
protected:
  static constexpr std::size_t bytes = OverlayMemory::granule;

  void SetUp() override {
    if (__has_feature(thread_sanitizer)) GTEST_SKIP() << "its shadow memory has our addresses";
  }

  void TearDown() override {
    EXPECT_EQ(hip.reservations, 0U);
    EXPECT_EQ(hip.physical_handles, 0U);
  }

  std::byte* committed() {
    std::byte* memory = overlay.reserve(bytes, bytes);
    EXPECT_TRUE(overlay.commit(memory, bytes));
    return memory;
  }

  OverlayMemory& overlay = *device.overlay_memory();
};

TEST_F(HipOverlay, ASoundRuntimePassesTheProbeOnceAndGetsAllItsMemoryBack) {
  const std::size_t before = device.available_bytes();
  EXPECT_TRUE(overlay.can_move_to_host()) << overlay.obstacle();
  EXPECT_EQ(device.available_bytes(), before);
  EXPECT_EQ(gpu.calls["hipHostUnregister"], 1);
  gpu.calls.clear();
  EXPECT_TRUE(overlay.can_move_to_host());
  EXPECT_TRUE(gpu.calls.empty());
}

TEST_F(HipOverlay, TheProbeFindsEachDefectAndLeavesTheDeviceUsable) {
  using enum HipDefect;
  for (const auto& [defect, words] : std::map<HipDefect, const char*>{
           {ignores_wished_addresses, "does not reserve the addresses"},
           {map_fails_silently, "does not work on this machine"},
           {maps_on_the_host_too, "on the host too"},
           {page_tables_stay_stale, "does not work on this machine"},
           {copies_small_sizes_on_the_host, "confuses"},
           {never_frees_physical_memory, "never frees"},
           {registers_at_other_addresses, "at their own addresses"}}) {
    hip.defect = defect;
    Device& flawed = *find().devices.at(0);
    EXPECT_FALSE(flawed.overlay_memory()->can_move_to_host());
    EXPECT_THAT(flawed.overlay_memory()->obstacle(), HasSubstr(words));
    const auto own = flawed.create_stream();
    int value = 0;
    own->wait(own->fill(&value, bytes_of(7), 1, nullptr));
    EXPECT_EQ(value, 7);
  }
  hip.defect = no_virtual_memory;
  EXPECT_EQ(find().devices.at(0)->overlay_memory(), nullptr);
}

TEST_F(HipOverlay, TheProbeSurvivesTheFailureOfAnyCallThatMapsMemory) {
  for (const char* function :
       {"hipMemAddressReserve", "hipMemCreate", "hipMemMap", "hipMemSetAccess", "hipHostMalloc",
        "hipHostRegister", "hipMalloc"}) {
    gpu.failures = {{function, Status::invalid_value}};
    EXPECT_FALSE(find().devices.at(0)->overlay_memory()->can_move_to_host()) << function;
  }
}

TEST_F(HipOverlay, MemoryKeepsItsAddressAndContentsOnTheWayToTheHost) {
  std::byte* memory = committed();
  stream->wait(stream->fill(memory, bytes_of('x'), bytes, nullptr));
  overlay.move_to_host(memory, bytes, memory);
  EXPECT_EQ(memory[bytes - 1], std::byte{'x'});
  stream->wait(stream->fill(memory, bytes_of('y'), 1, nullptr));
  EXPECT_EQ(memory[0], std::byte{'y'});
  overlay.release(memory, bytes, true);
}

TEST_F(HipOverlay, TheTrialOfNewMemoryLeavesNoTrace) {
  std::byte* memory = committed();
  overlay.move_to_host(memory, bytes, memory);
  EXPECT_TRUE(memory[0] == std::byte{} && std::memcmp(memory, memory + 1, bytes - 1) == 0);
  overlay.release(memory, bytes, true);
}

TEST_F(HipOverlay, EvictedMemoryMovesToTheHostFromItsCopy) {
  std::byte* memory = committed();
  overlay.decommit(memory, bytes);
  const std::vector<std::byte> copy = varied_bytes(bytes);
  overlay.move_to_host(memory, bytes, copy.data());
  EXPECT_EQ(std::memcmp(memory, copy.data(), bytes), 0);
  overlay.release(memory, bytes, true);
}

TEST_F(HipOverlay, AMappingThatLosesStoresIsNeverHandedOut) {
  ASSERT_TRUE(overlay.can_move_to_host());
  std::byte* memory = overlay.reserve(bytes, bytes);
  hip.defect = HipDefect::page_tables_stay_stale;
  EXPECT_FALSE(overlay.commit(memory, bytes));
  overlay.release(memory, bytes, false);
}

TEST_F(HipOverlay, AllocatingWaitsForNoKernelAndItsPagesDoNotPileUp) {
  for (int round = 0; round < 5; ++round) {
    const int frees = gpu.calls["hipHostFree"];
    std::byte* memory = committed();
    EXPECT_EQ(gpu.calls["hipHostFree"], frees);
    overlay.release(memory, bytes, true);
    EXPECT_EQ(gpu.calls["hipHostMalloc"] - gpu.calls["hipHostFree"], 1);
  }
}

TEST_F(HipOverlay, AMoveThatFailsAfterTheProbeKeepsTheDataAndLosesTheDevice) {
  ASSERT_TRUE(overlay.can_move_to_host());
  std::byte* memory = committed();
  stream->wait(stream->fill(memory, bytes_of('x'), bytes, nullptr));
  gpu.failures["hipHostRegister"] = Status::invalid_value;
  EXPECT_THROW(overlay.move_to_host(memory, bytes, memory), DeviceLost);
  EXPECT_EQ(memory[bytes - 1], std::byte{'x'});
  EXPECT_THROW(stream->wait(stream->fill(memory, bytes_of('y'), 0, nullptr)), DeviceLost);
  overlay.release(memory, bytes, true);
}

} // namespace
} // namespace cliffless::test
