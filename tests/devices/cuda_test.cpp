#include "devices/common.hpp"
#include "devices/cuda/device.hpp"
#include "devices/gpu/batch.hpp"
#include "helpers.hpp"
#include "mock_cuda.hpp"

#include <thread>

namespace cliffless::test {
namespace {

using cuda::Status;
using Axes = std::array<unsigned, 3>;

class CudaSearch : public testing::Test {
protected:
  static DeviceList find(const char* libdevice = "libdevice.10.bc") {
    // Devices are never destroyed, and this keeps them from looking like leaks.
    static auto& all = *new std::vector<DeviceList>;
    return all.emplace_back(cuda::find_devices(MOCK_CUDA, libdevice));
  }

  static testing::AssertionResult finds_none_because(const DeviceList& list, const char* reason) {
    if (list.devices.empty() && list.problems.size() == 1 &&
        list.problems[0].find(reason) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(list.problems);
  }

  MockGpu& gpu = mock_gpu() = {};
};

TEST_F(CudaSearch, MissingDriverIsAProblemNotAnError) {
  EXPECT_TRUE(finds_none_because(cuda::find_devices("libabsent.so.1", ""),
                                 "no NVIDIA driver: libabsent.so.1"));
}

TEST_F(CudaSearch, LibraryWithoutOurFunctionsIsNamedTooOld) {
  EXPECT_TRUE(finds_none_because(cuda::find_devices("libm.so.6", ""), "too old: it lacks cuInit"));
}

TEST_F(CudaSearch, DriverWithoutAGpuSaysSo) {
  gpu.failures["cuInit"] = Status::no_device;
  EXPECT_TRUE(finds_none_because(find(), "sees no GPU"));
}

TEST_F(CudaSearch, TheDriverDoesNotShutDownAtExit) {
  ASSERT_EQ(find().devices.size(), 1U);
  EXPECT_EXIT(std::exit(0), testing::ExitedWithCode(0), "^$");
}

TEST_F(CudaSearch, OldDriverIsLeftOut) {
  gpu.driver_version = 10020;
  EXPECT_TRUE(finds_none_because(find(), "CUDA 10.2, and 11.0 is needed"));
}

TEST_F(CudaSearch, OldCardIsLeftOut) {
  gpu.capability = 52;
  EXPECT_TRUE(finds_none_because(find(), "Mock GPU is too old: it is sm_52, and sm_61"));
}

TEST_F(CudaSearch, MissingLibdeviceLeavesTheGpuUsable) {
  const DeviceList list = find("");
  EXPECT_EQ(list.devices.size(), 1U);
  EXPECT_NE(list.problems.at(0).find("CLIFFLESS_LIBDEVICE"), std::string::npos);
}

TEST_F(CudaSearch, TargetIsTheBestThatCardAndDriverTake) {
  const auto target_for = [&](int capability, int driver) {
    gpu.capability = capability;
    gpu.driver_version = driver;
    const TargetDescription& target = find().devices.at(0)->target();
    return target.cpu + target.features;
  };
  EXPECT_EQ(target_for(61, 11000), "sm_61+ptx70");
  EXPECT_EQ(target_for(90, 13000), "sm_90+ptx78");
  EXPECT_EQ(target_for(89, 11040), "sm_87+ptx74");
  EXPECT_EQ(target_for(150, 15000), "sm_121+ptx88");
}

TEST_F(CudaSearch, ListingDevicesCreatesNoContext) {
  EXPECT_EQ(find().devices.at(0)->properties().name, "Mock GPU");
  EXPECT_EQ(gpu.calls["cuDevicePrimaryCtxRetain"], 0);
}

TEST_F(CudaSearch, PeersAreFoundWithoutAContext) {
  gpu.device_count = 3;
  const std::vector<Device*> all = find().devices;
  EXPECT_EQ(all[0]->peer_access(*all[1]), PeerAccess::plain);
  EXPECT_EQ(all[0]->peer_access(*all[0]), PeerAccess::none);
  gpu.has_peer_atomics = true;
  EXPECT_EQ(all[1]->peer_access(*all[0]), PeerAccess::atomic);
  EXPECT_EQ(all[1]->peer_access(*all[2]), PeerAccess::none);
  EXPECT_EQ(gpu.calls["cuDevicePrimaryCtxRetain"], 0);
}

TEST_F(CudaSearch, PeerAccessGoesOneWayAndMayHaveBeenChangedByTheProgram) {
  gpu.device_count = 2;
  const std::vector<Device*> all = find().devices;
  for (const bool is_enabled : {true, true, false, false}) {
    all[1]->set_peer_access(*all[0], is_enabled);
    EXPECT_EQ(gpu.peers.size(), is_enabled);
    EXPECT_EQ(gpu.peers.contains({1, 0}), is_enabled);
  }
  gpu.failures["cuCtxEnablePeerAccess"] = Status::out_of_memory;
  EXPECT_THROW(all[1]->set_peer_access(*all[0], true), Error);
}

TEST_F(CudaSearch, TheHardwareIsDescribedWithoutAContext) {
  gpu.capability = 86;
  const Device& device = *find().devices.at(0);
  EXPECT_EQ(device.properties().generation, (std::array{8U, 6U}));
  const Hardware hardware = device.hardware();
  EXPECT_EQ(hardware.pci_address, "0000:3b:01.0");
  EXPECT_EQ(hardware.device_id, 0x2330U);
  EXPECT_EQ(hardware.uuid.value().back(), 15);
  EXPECT_EQ(hardware.memory_clock_rate, 2619U);
  EXPECT_EQ(hardware.max_mem_bandwidth, 3'352'320'000'000U);
  EXPECT_EQ(hardware.gpu_slices, std::nullopt);
  EXPECT_EQ(gpu.calls["cuDevicePrimaryCtxRetain"], 0);
}

constexpr LaunchPlan plain{.tile = {256, 1, 1}, .threads = {64, 1, 1}};
constexpr LaunchPlan grouped{.tile_is_group = true};
constexpr Geometry tiny{.global = {64, 1, 1}}, huge{.global = {1 << 30, 1, 1}};

class Cuda : public CudaSearch {
protected:
  const Executable& load(const LaunchPlan& plan) {
    return *kernels_.emplace_back(device.load({"cubin", plan, {}}, "test.cpp:1"));
  }

  Ticket launch(const Executable& kernel, const Geometry& geometry, std::uint64_t closure = 0,
                const std::shared_ptr<Timing>& timing = nullptr) const {
    return stream->launch(kernel, bytes_of(closure), geometry, timing);
  }

  std::span<std::byte> zeros(std::size_t bytes, MemoryKind kind) {
    auto* memory = static_cast<std::byte*>(device.allocate(bytes, 1, kind));
    std::memset(memory, 0, bytes);
    return {memory, bytes};
  }

  Device& device = *find().devices.at(0);

private:
  std::vector<std::unique_ptr<Executable>> kernels_;

protected:
  const Executable& kernel = load(plain);
  std::unique_ptr<Stream> stream = device.create_stream();
};

class CudaBatch : public Cuda {
protected:
  /// Launches two kernels, each with its own closure, and checks that they ran so.
  void step(std::uint64_t first, std::uint64_t second, const Geometry& geometry = tiny) {
    gpu.launches.clear();
    stream->begin_batch();
    launch(kernel, tiny, first);
    const Ticket last = launch(other, geometry, second);
    stream->end_batch();
    stream->wait(last);
    ASSERT_EQ(gpu.launches.size(), 2U);
    EXPECT_EQ(gpu.launches[0].closure_word, first);
    EXPECT_EQ(gpu.launches[1].closure_word, second);
    EXPECT_EQ(gpu.launches[1].arguments.global[0], geometry.global[0]);
  }

  void repeat_until_due() {
    for (std::size_t round = 0; round < gpu::Batch::launches_for_a_graph / 2; ++round) step(1, 2);
  }

  const Executable& other = load(plain);
};

TEST_F(CudaBatch, OneThatRepeatsIsAGraphInWhichOnlyWhatChangesIsSet) {
  step(1, 2);
  EXPECT_EQ(gpu.calls["cuGraphCreate"], 0);
  repeat_until_due();
  gpu.calls.clear();
  step(1, 2);
  step(1, 3);
  step(1, 3, huge);
  EXPECT_EQ(gpu.launches[1].grid[0], 1U << 22);
  EXPECT_EQ(gpu.calls["cuGraphLaunch"], 3);
  EXPECT_EQ(gpu.calls["cuGraphExecKernelNodeSetParams"], 2);
  EXPECT_EQ(gpu.calls["cuLaunchKernel"] + gpu.calls["cuGraphCreate"], 0);
}

TEST_F(CudaBatch, ItsKernelsRunOneByOneIfTheDriverRefusesTheGraph) {
  for (const char* function :
       {"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags",
        "cuGraphExecKernelNodeSetParams", "cuGraphLaunch"}) {
    stream = device.create_stream();
    gpu.failures = {{function, Status::out_of_memory}};
    repeat_until_due();
    step(3, 4);
    step(5, 6);
    EXPECT_GT(gpu.calls[function], 0) << function;
    gpu.calls.clear();
    step(7, 8);
    EXPECT_EQ(gpu.calls["cuLaunchKernel"], 2) << function;
    EXPECT_EQ(gpu.calls[function], 0) << function;
  }
}

TEST_F(CudaBatch, WhateverDependsOnItStartsIt) {
  const auto second = device.create_stream();
  const std::function<void(Ticket)> dependents[] = {
      [&](Ticket ticket) { EXPECT_FALSE(stream->done(ticket)); },
      [&](Ticket ticket) { stream->wait(ticket); },
      [&](Ticket ticket) { second->wait_for(*stream, ticket); },
      [&](Ticket) {
        stream->wait_for(*second, second->copy(nullptr, nullptr, 0, std::make_shared<Timing>()));
      },
      [&](Ticket) { stream->copy(nullptr, nullptr, 0, nullptr); },
      [&](Ticket) { stream->with_native_context([] {}); },
      [&](Ticket) { stream.reset(); }};
  stream->begin_batch();
  for (const auto& dependent : dependents) {
    gpu.launches.clear();
    const Ticket ticket = launch(kernel, tiny);
    EXPECT_TRUE(gpu.launches.empty());
    dependent(ticket);
    EXPECT_EQ(gpu.launches.size(), 1U) << &dependent - dependents;
    if (stream) stream->wait(ticket);
  }
}

TEST_F(CudaBatch, OnlyItsEndReportsAFailureWhateverStartedIt) {
  const std::function<void(Ticket)> dependents[] = {
      [&](Ticket ticket) { stream->done(ticket); },
      [&](Ticket) { stream->copy(nullptr, nullptr, 0, nullptr); }};
  gpu.failures = {{"cuLaunchKernel", Status::out_of_memory}};
  for (const auto& dependent : dependents) {
    stream->begin_batch();
    EXPECT_NO_THROW(dependent(launch(kernel, tiny)));
    EXPECT_THROW(stream->end_batch(), Error);
  }
  gpu.failures.clear();
  step(1, 2);
}

TEST_F(CudaBatch, ItDoesNotEndWithAKernelThatMayWaitForTheHost) {
  const Executable& waiting = load({.may_run_long = true, .may_wait = true});
  stream->begin_batch();
  const Ticket first = launch(kernel, tiny);
  launch(waiting, tiny);
  stream->end_batch();
  stream->wait(first);
  ASSERT_EQ(gpu.launches.size(), 2U);
  EXPECT_TRUE(gpu.launches[0].has_run);
  EXPECT_FALSE(gpu.launches[1].has_run);
}

TEST_F(CudaBatch, TheGraphsOfAStreamAreBounded) {
  for (std::size_t count = 0; count < gpu::Batch::most_graphs + 3; ++count) {
    const Executable& fresh = load(plain);
    stream->begin_batch();
    for (std::size_t round = 0; round < gpu::Batch::launches_for_a_graph; ++round)
      launch(fresh, tiny);
    stream->end_batch();
  }
  EXPECT_EQ(gpu.calls["cuGraphExecDestroy"], 3);
}

TEST_F(Cuda, LargeAllocationsStartAtDifferentPlacesInTheirBlocks) {
  std::vector<std::size_t> offsets;
  for (int count = 0; count < 2; ++count) {
    auto* memory = static_cast<std::byte*>(device.allocate(2 * mebibyte, 1, MemoryKind::device));
    const std::span<const std::byte> block = device.native_allocation(memory);
    EXPECT_LT(memory + 2 * mebibyte, block.data() + block.size());
    offsets.push_back(memory - block.data());
    device.free(memory, 2 * mebibyte, MemoryKind::device);
  }
  EXPECT_NE(offsets[0], offsets[1]);
}

TEST_F(Cuda, AllocationsAreAlignedAndFreedWhole) {
  for (const MemoryKind kind : {MemoryKind::host, MemoryKind::device, MemoryKind::shared})
    for (const std::size_t alignment : {1, 256, 1 << 20}) {
      void* memory = device.allocate(1000, alignment, kind);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % std::max(alignment, min_alignment), 0U);
      device.free(memory, 1000, kind);
    }
  EXPECT_EQ(gpu.calls["cuMemAlloc"], 3);
  EXPECT_EQ(gpu.calls["cuMemFreeHost"], 6);
}

TEST_F(Cuda, OverlayMemoryKeepsItsAddressAndContentsOnTheWayToTheHost) {
  constexpr std::size_t bytes = OverlayMemory::granule;
  OverlayMemory& overlay = *device.overlay_memory();
  std::byte* memory = overlay.reserve(bytes, bytes);
  ASSERT_TRUE(overlay.commit(memory, bytes));
  memory[bytes - 1] = std::byte{7};
  overlay.move_to_host(memory, bytes, memory);
  EXPECT_EQ(memory[bytes - 1], std::byte{7});
  overlay.release(memory, bytes, true);
  for (const char* function : {"cuMemCreate", "cuMemRelease", "cuMemAddressFree"})
    EXPECT_EQ(gpu.calls[function], 2) << function;
}

TEST_F(Cuda, TheDriverIsAskedWhetherItMapsHostMemoryAndAnOldOneIsTried) {
  OverlayMemory& overlay = *device.overlay_memory();
  EXPECT_TRUE(overlay.can_move_to_host());
  gpu.maps_host_memory = 0;
  EXPECT_FALSE(overlay.can_move_to_host());
  gpu.maps_host_memory.reset();
  EXPECT_TRUE(overlay.can_move_to_host());
  gpu.failures["cuMemCreate"] = cuda::Status::invalid_value;
  EXPECT_FALSE(overlay.can_move_to_host());
}

TEST_F(CudaSearch, DriverThatCannotRemapHostMemoryHasNoOverlayMemory) {
  gpu.driver_version = 12010;
  EXPECT_EQ(find().devices.at(0)->overlay_memory(), nullptr);
}

TEST_F(Cuda, FailedAllocationNamesTheSizeAndTheCause) {
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"5000000000", "cuMemAlloc", "out of memory"},
                         [&] { device.allocate(5'000'000'000, 1, MemoryKind::device); }));
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"pinned"},
                         [&] { device.allocate(SIZE_MAX, 1, MemoryKind::host); }));
}

TEST_F(Cuda, AnyThreadCanCallAndKeepsItsOwnContext) {
  std::jthread([&] {
    stream->wait(launch(kernel, tiny));
    const auto foreign = reinterpret_cast<gpu::ContextHandle>(&gpu);
    current_mock_context() = foreign;
    stream->wait(launch(kernel, tiny));
    EXPECT_EQ(current_mock_context(), foreign);
  }).join();
  EXPECT_EQ(gpu.calls["cuDevicePrimaryCtxRetain"], 1);
}

TEST_F(Cuda, AssemblyGivesACubinOrTheDriversLog) {
  EXPECT_EQ(device.assemble(".version 7.8", "a"), "cubin of .version 7.8");
  EXPECT_TRUE(fails_with(Error::Kind::build, {"cuLinkAddData", "line 1: missing .version"},
                         [&] { device.assemble("nonsense", "a"); }));
  EXPECT_EQ(gpu.calls["cuLinkDestroy"], 2);
}

TEST_F(Cuda, AssemblyNamesTheEntryAfterTheKernel) {
  EXPECT_EQ(
      device.assemble(".version 7.8 cliffless_run(cliffless_run_param_0)", "Sum<int> (a.cpp:3)"),
      "cubin of .version 7.8 Sum_int_a_cpp_3(Sum_int_a_cpp_3_param_0)");
  EXPECT_EQ(device.assemble(".version 7.8 cliffless_run", "3d.cpp:1"),
            "cubin of .version 7.8 kernel_3d_cpp_1");
}

TEST_F(Cuda, FailedLoadIsABuildError) {
  gpu.failures["cuModuleLoadData"] = Status::invalid_code;
  EXPECT_TRUE(
      fails_with(Error::Kind::build, {"test.cpp:1", "cuModuleLoadData"}, [&] { load(plain); }));
}

TEST_F(Cuda, RangeKernelGetsThePlansBlocks) {
  stream->wait(launch(kernel, {.global = {1000, 7, 3}}, 42));
  ASSERT_EQ(gpu.launches.size(), 1U);
  EXPECT_EQ(gpu.launches[0].grid, (Axes{4, 7, 3}));
  EXPECT_EQ(gpu.launches[0].block, (Axes{64, 1, 1}));
  EXPECT_EQ(gpu.launches[0].closure_word, 42U);
}

TEST_F(Cuda, GroupKernelGetsItsWorkGroupsAndLargeLocalMemory) {
  launch(load(grouped), {.global = {64, 32, 2}, .local = {16, 8, 2}, .local_bytes = 90'000});
  EXPECT_EQ(gpu.launches.at(0).grid, (Axes{4, 4, 1}));
  EXPECT_EQ(gpu.launches.at(0).block, (Axes{16, 8, 2}));
  EXPECT_EQ(gpu.launches.at(0).shared_bytes, 90'000U);
}

TEST_F(Cuda, AKernelThatAssumesLockstepMayReadBeyondItsLocalMemory) {
  const Executable& tree = load({.tile_is_group = true, .may_assume_lockstep = true});
  launch(tree, {.global = {1024, 1, 1}, .local = {1024, 1, 1}, .local_bytes = 1024 * 64});
  EXPECT_GE(gpu.launches.at(0).shared_bytes, (1024 + 16) * 64U);
  const std::uint64_t all = 96 * 1024 - MockGpu::static_shared_bytes;
  launch(tree, {.global = {1024, 1, 1}, .local = {1024, 1, 1}, .local_bytes = all});
  EXPECT_EQ(gpu.launches.at(1).shared_bytes, all);
}

TEST_F(Cuda, AKernelWithSmallSubGroupsGetsPaddedLocalMemory) {
  launch(load({.tile_is_group = true, .has_small_sub_groups = true}),
         {.global = {1024, 1, 1}, .local = {1024, 1, 1}, .local_bytes = 64});
  EXPECT_GE(gpu.launches.at(0).shared_bytes, 64U + 512);
}

TEST_F(Cuda, EmptyRangeLaunchesNothing) {
  EXPECT_TRUE(stream->done(launch(kernel, {.global = {5, 0, 5}})));
  EXPECT_TRUE(gpu.launches.empty());
}

TEST_F(Cuda, GridBeyondTheLimitsIsCoveredBySeveralLaunches) {
  const std::array<std::uint64_t, 3> tiles = {(1ULL << 31) + 5, 140'000, 65'536};
  launch(load({}), {.global = {tiles[0], tiles[1], 1}});
  launch(load({}), {.global = {1, 1, tiles[2]}});
  ASSERT_EQ(gpu.launches.size(), 2U * 3 + 2);
  std::uint64_t blocks = 0;
  for (const RecordedLaunch& each : gpu.launches)
    blocks += std::uint64_t{each.grid[0]} * each.grid[1] * each.grid[2];
  EXPECT_EQ(blocks, tiles[0] * tiles[1] + tiles[2]);
  EXPECT_EQ(gpu.launches[5].arguments.first_tile,
            (std::array<std::uint64_t, 3>{0x7fffffff, 131'070, 0}));
  EXPECT_EQ(gpu.launches[5].grid, (Axes{6, 8930, 1}));
  EXPECT_EQ(gpu.launches[7].arguments.first_tile[2], 65'535U);
}

TEST_F(Cuda, ReductionUsesOneRowOfResidentBlocksAndAZeroedHeader) {
  const Executable& reducing = load({.tile = {256, 1, 1}, .threads = {256, 1, 1}, .state_size = 8});
  for (const std::uint64_t rows : {0, 3, 1'000'000})
    stream->wait(launch(reducing, {.global = {256, rows, 1}}));
  EXPECT_EQ(gpu.launches.at(0).grid, (Axes{1, 1, 1}));
  EXPECT_EQ(gpu.launches.at(1).grid, (Axes{3, 1, 1}));
  EXPECT_EQ(gpu.launches.at(2).grid, (Axes{80, 1, 1}));
  EXPECT_EQ(gpu.calls["cuOccupancy"], 1);
  const std::array<char, reduction_header> zero{};
  EXPECT_EQ(std::memcmp(gpu.launches[2].arguments.reduction_memory, zero.data(), zero.size()), 0);
}

TEST_F(Cuda, QueuedClosuresPassedByAddressDoNotOverwriteEachOther) {
  gpu.closure_by_address = true;
  const Executable& by_address = load({.closure_by_address = true});
  launch(by_address, tiny, 1);
  stream->wait(launch(by_address, tiny, 2));
  EXPECT_EQ(gpu.launches.at(0).closure_word, 1U);
  EXPECT_EQ(gpu.launches.at(1).closure_word, 2U);
}

TEST_F(Cuda, ImpossibleWorkGroupIsRefusedWithTheNumbers) {
  gpu.max_threads_of_kernel = 512;
  const Executable& hungry = load(grouped);
  EXPECT_TRUE(fails_with(Error::Kind::nd_range, {"test.cpp:1", "1024 work-items", "at most 512"},
                         [&] { launch(hungry, {.global = {32, 32, 1}, .local = {32, 32, 1}}); }));
  EXPECT_TRUE(fails_with(Error::Kind::nd_range, {"128 x 1 x 1", "64 x 1024 x 1024"},
                         [&] { launch(hungry, {.global = {1, 1, 128}, .local = {1, 1, 128}}); }));
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"98304", "98048"},
                         [&] { launch(hungry, {.local = {1, 1, 1}, .local_bytes = 98'304}); }));
}

TEST_F(Cuda, FailedLaunchNamesTheKernelAndLeavesTheStreamUsable) {
  gpu.failures["cuLaunchKernel"] = Status::launch_out_of_resources;
  EXPECT_TRUE(fails_with(Error::Kind::runtime, {"test.cpp:1", "cuLaunchKernel", "the cause"},
                         [&] { launch(kernel, tiny); }));
  gpu.failures.clear();
  EXPECT_EQ(launch(kernel, tiny), Ticket{1});
}

TEST_F(Cuda, FaultNamesTheLatestKernel) {
  const Ticket ticket = launch(kernel, tiny);
  gpu.failures["cuStreamSynchronize"] = gpu.failures["cuStreamQuery"] = Status::illegal_address;
  EXPECT_TRUE(
      fails_with(Error::Kind::runtime, {"test.cpp:1", "faulted"}, [&] { stream->wait(ticket); }));
  EXPECT_TRUE(fails_with(Error::Kind::runtime, {"test.cpp:1"}, [&] { stream->done(ticket); }));
}

TEST_F(Cuda, WaitingAndFreeingAfterTheDriverHasShutDownIsNoError) {
  void* memory = device.allocate(1, 1, MemoryKind::device);
  const Ticket ticket = launch(kernel, tiny);
  for (const char* function :
       {"cuCtxGetCurrent", "cuCtxSetCurrent", "cuStreamSynchronize", "cuMemFree"})
    gpu.failures[function] = Status::deinitialized;
  EXPECT_NO_THROW(stream->wait(ticket));
  EXPECT_NO_THROW(device.free(memory, 1, MemoryKind::device));
}

TEST_F(Cuda, AwaitedLaunchesRecordNoEventsAndQueuedOnesFew) {
  for (int i = 0; i < 100; ++i) stream->wait(launch(kernel, i % 2 ? tiny : huge));
  EXPECT_EQ(gpu.calls["cuEventRecord"], 0);
  for (int i = 0; i < 1000; ++i) launch(kernel, tiny);
  EXPECT_LT(gpu.calls["cuEventRecord"], 20);
}

TEST_F(Cuda, WaitingForAnEarlyCommandDoesNotWaitForALongLaterOne) {
  const Ticket early = launch(kernel, tiny), late = launch(kernel, huge);
  stream->wait(early);
  EXPECT_TRUE(gpu.launches.at(0).has_run);
  EXPECT_FALSE(gpu.launches.at(1).has_run);
  EXPECT_FALSE(stream->done(late));
}

TEST_F(Cuda, DoneTurnsTrueWhileSubmissionsContinue) {
  const Ticket first = launch(kernel, tiny);
  for (int i = 0; i < 200; ++i) {
    launch(kernel, tiny);
    advance_mock_gpu();
  }
  EXPECT_TRUE(stream->done(first));
  EXPECT_FALSE(gpu.launches.back().has_run);
}

TEST_F(Cuda, EventsAreReusedWhenNobodyWaits) {
  for (int i = 0; i < 1000; ++i) {
    launch(kernel, huge);
    advance_mock_gpu();
    advance_mock_gpu();
  }
  EXPECT_LT(gpu.calls["cuEventCreate"], 50);
}

TEST_F(Cuda, StreamWaitsForAnotherOnTheGpu) {
  const auto follower = device.create_stream();
  const Ticket own = follower->launch(kernel, bytes_of(0), tiny, nullptr);
  follower->wait_for(*stream, launch(kernel, tiny));
  follower->wait(own);
  EXPECT_FALSE(gpu.launches.at(1).has_run);
  follower->wait(follower->launch(kernel, bytes_of(0), tiny, nullptr));
  EXPECT_TRUE(gpu.launches.at(1).has_run);
}

TEST_F(Cuda, TimingsFollowEachOtherOnTheHostsClock) {
  const auto first = std::make_shared<Timing>(), second = std::make_shared<Timing>();
  const std::uint64_t before = now_ns();
  launch(kernel, tiny, 0, first);
  stream->wait(launch(kernel, tiny, 0, second));
  EXPECT_TRUE(std::ranges::is_sorted(std::array{before, first->start, first->end, second->start}));
  EXPECT_EQ(second->end - second->start, 1'000'000U);
}

TEST_F(Cuda, CopiesThroughPageableMemoryKeepStreamOrder) {
  const auto on_gpu = zeros(8, MemoryKind::device), pinned = zeros(8, MemoryKind::host);
  int downloaded = 0, result = 0;
  stream->fill(on_gpu.data(), bytes_of(7), 1, nullptr);
  stream->copy(&downloaded, on_gpu.data(), 4, nullptr);
  stream->copy(&on_gpu[4], &downloaded, 4, nullptr);
  stream->copy(pinned.data(), &on_gpu[4], 4, nullptr);
  stream->wait(stream->copy(&result, pinned.data(), 4, nullptr));
  EXPECT_EQ(result, 7);
  device.free(on_gpu.data(), 8, MemoryKind::device);
  device.free(pinned.data(), 8, MemoryKind::host);
}

TEST_F(Cuda, LargeCopiesOfPageableMemoryAreStagedInStreamOrder) {
  const std::size_t bytes = 17 * mebibyte + 5;
  const auto on_gpu = zeros(bytes + 1, MemoryKind::device);
  std::vector<std::byte> sent = varied_bytes(bytes), received(bytes + 3);
  stream->fill(on_gpu.data(), bytes_of('x'), bytes + 1, nullptr);
  stream->copy(&on_gpu[1], sent.data(), bytes, nullptr);
  stream->fill(&on_gpu[bytes], bytes_of('y'), 1, nullptr);
  EXPECT_TRUE(stream->done(stream->copy(&received[3], &on_gpu[1], bytes, nullptr)));
  sent.back() = std::byte{'y'};
  EXPECT_TRUE(std::equal(sent.begin(), sent.end(), &received[3]));
  EXPECT_EQ(gpu.calls["cuMemcpyAsync"], 2 * 9);
  device.free(on_gpu.data(), bytes + 1, MemoryKind::device);
}

TEST_F(Cuda, FillsTakeAnyPatternAtAnyAlignment) {
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::host})
    for (const std::size_t pattern_bytes : {1, 2, 3, 4, 8, 12, 100, 20'001})
      for (const std::size_t offset : {0, 3, 132})
        for (const std::size_t wanted : {1, 400'003}) {
          const auto pattern = varied_bytes(pattern_bytes);
          const std::size_t count = divide_up(wanted, pattern_bytes);
          const auto memory = zeros(offset + count * pattern_bytes + 32, kind);
          stream->wait(stream->fill(&memory[offset], pattern, count, nullptr));
          EXPECT_TRUE(holds_fill(memory, offset, pattern, count))
              << count << " of " << pattern_bytes << " at " << offset;
          device.free(memory.data(), memory.size(), kind);
        }
}

TEST_F(Cuda, FillLongerThanItsGridWrapsInStepWithThePattern) {
  const auto pattern = varied_bytes(24);
  const auto memory = zeros(24 * mebibyte, MemoryKind::device);
  stream->wait(stream->fill(memory.data(), pattern, mebibyte, nullptr));
  EXPECT_TRUE(holds_fill(memory, 0, pattern, mebibyte));
  device.free(memory.data(), memory.size(), MemoryKind::device);
}

} // namespace
} // namespace cliffless::test
