#include "devices/common.hpp"
#include "devices/cpu/device.hpp"
#include "devices/cpu/loader.hpp"
#include "devices/cpu/operations.hpp"
#include "forwarding_kernel.hpp"
#include "helpers.hpp"

#include <latch>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include <xmmintrin.h>

namespace cliffless::test {
namespace {

constexpr unsigned thread_count = 4;

Device& cpu_device() {
  static Device& device = []() -> Device& {
    Settings settings;
    settings.threads = thread_count;
    return *cpu::find_devices(settings).devices.front();
  }();
  return device;
}

// In all plans a tile is one work-item.
constexpr LaunchPlan cheap{}, costly{.item_cost = 1'000'000};
constexpr LaunchPlan summing{.state_size = sizeof(float), .item_cost = 1'000};

std::unique_ptr<Executable> load(const LaunchPlan& plan, const char* object = FORWARDING_KERNEL) {
  return cpu_device().load({read_file(object), plan, {}}, "test.cpp:1");
}

template <typename Body> Forwarding forwarding_to(const Body& body, float* total = nullptr) {
  return {[](const void* context, Tiles tiles) { (*static_cast<const Body*>(context))(tiles); },
          &body, total};
}

/// `body` must outlive the launch.
template <typename Body>
Ticket launch(Stream& stream, const Executable& kernel, const Geometry& geometry, const Body& body,
              float* total = nullptr, const std::shared_ptr<Timing>& timing = nullptr) {
  const Forwarding closure = forwarding_to(body, total);
  return stream.launch(kernel, bytes_of(closure), geometry, timing);
}

Geometry items(std::uint64_t count) { return {.global = {count, 1, 1}}; }

void poll(Stream& stream, Ticket ticket) {
  while (!stream.done(ticket)) std::this_thread::yield();
}

class Cpu : public testing::Test {
protected:
  Device& device = cpu_device();
  const std::unique_ptr<Executable> cheap_kernel = load(cheap), costly_kernel = load(costly);
  const std::unique_ptr<Stream> stream = device.create_stream();
};

TEST_F(Cpu, EveryTileRunsOnce) {
  for (const Executable* kernel : {cheap_kernel.get(), costly_kernel.get()})
    for (const std::uint64_t count : {0, 1, 3, 1021, 100'003}) {
      std::vector<int> visits(count * 2);
      const auto body = [&](Tiles tiles) {
        for (std::uint64_t tile = tiles.first; tile < tiles.end; ++tile) ++visits.at(tile);
      };
      stream->wait(launch(*stream, *kernel, {.global = {count, 1, 2}}, body));
      EXPECT_EQ(visits, std::vector<int>(count * 2, 1)) << count;
    }
}

TEST_F(Cpu, TilesBeyondTwoToTheThirtyTwoAreSharedOut) {
  const std::uint64_t count = (std::uint64_t{1} << 61) + 7;
  std::atomic<std::uint64_t> covered = 0;
  const auto body = [&](Tiles tiles) { covered += tiles.end - tiles.first; };
  stream->wait(launch(*stream, *costly_kernel, items(count), body));
  EXPECT_EQ(covered, count);
}

TEST_F(Cpu, EachSlabOfASequenceRunsOnceAndAfterItsPredecessors) {
  constexpr std::uint32_t launch_count = 3, slabs_each = 50, slab_count = launch_count * slabs_each;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    auto schedule = std::make_shared<TileSchedule>();
    schedule->launch_count = launch_count;
    schedule->forms.assign(launch_count, cheap_kernel.get());
    for (std::uint32_t slab = 0; slab < slab_count; ++slab) {
      const std::uint32_t launch = slab / slabs_each, count = launch > 0 ? random() % 5 : 0;
      schedule->slabs.push_back({slab % slabs_each, slab % slabs_each + 1, launch,
                                 std::uint32_t(schedule->predecessors.size()), count});
      for (std::uint32_t i = 0; i < count; ++i)
        schedule->predecessors.push_back(random() % (launch * slabs_each));
      schedule->order.push_back(slab);
    }
    std::ranges::shuffle(schedule->order, random);

    std::vector<std::atomic<int>> runs(slab_count);
    std::vector<std::function<void(Tiles)>> bodies(launch_count);
    std::vector<Forwarding> closures(launch_count);
    std::vector<SequencedLaunch> launches;
    for (std::uint32_t launch = 0; launch < launch_count; ++launch) {
      bodies[launch] = [&, launch](Tiles tiles) {
        const std::uint32_t slab = launch * slabs_each + tiles.first;
        for (const std::uint32_t before : schedule->predecessors_of(slab))
          EXPECT_EQ(runs[before], 1);
        std::this_thread::yield();
        ++runs[slab];
      };
      closures[launch] = forwarding_to(bodies[launch]);
      launches.push_back({cheap_kernel.get(), bytes_of(closures[launch]), items(slabs_each),
                          std::make_shared<Timing>()});
    }
    stream->wait(stream->launch_sequence(launches, schedule));
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), slab_count);
    for (std::uint64_t end = 1; const SequencedLaunch& launch : launches) {
      EXPECT_LE(end, launch.timing->start);
      EXPECT_LT(launch.timing->start, end = launch.timing->end);
    }
  }
}

TEST_F(Cpu, SmallLaunchRunsOnTheSubmitter) {
  std::thread::id runner;
  const auto body = [&](Tiles) { runner = std::this_thread::get_id(); };
  EXPECT_TRUE(stream->done(launch(*stream, *cheap_kernel, items(64), body)));
  EXPECT_EQ(runner, std::this_thread::get_id());
}

/// Has every second launch run another form, which it times.
struct Alternating final : FormSelector {
  Alternating(const Executable& first, const Executable& other) : forms{&first, &other} {}

  Choice choose(std::uint64_t) noexcept override {
    const bool is_other = choices++ % 2 != 0;
    return {forms.at(is_other), is_other};
  }
  const Executable& best() const noexcept override { return *forms[0]; }
  void report(std::uint64_t) noexcept override { ++reports; }

  std::array<const Executable*, 2> forms;
  std::atomic<int> choices = 0, reports = 0;
};

TEST_F(Cpu, ALaunchGetsItsFormAsItStartsUnlessItIsSmall) {
  const auto kernel = load({.item_cost = 1000}), halving = load({.tile = {2, 1, 1}});
  kernel->selector = std::make_unique<Alternating>(*kernel, *halving);
  const auto& selector = static_cast<Alternating&>(*kernel->selector);
  std::atomic<std::uint64_t> covered = 0;
  const auto body = [&](Tiles tiles) { covered += tiles.end - tiles.first; };
  stream->wait(launch(*stream, *kernel, items(2), body));

  std::latch all_are_queued(1);
  const auto hold = [&](Tiles) { all_are_queued.wait(); };
  Ticket last = launch(*stream, *costly_kernel, items(1), hold);
  for (int i = 0; i < 4; ++i) last = launch(*stream, *kernel, items(1000), body);
  EXPECT_EQ(selector.choices, 0);
  all_are_queued.count_down();
  stream->wait(last);
  EXPECT_EQ(covered, 2 + 2 * 1000 + 2 * 500);
  EXPECT_EQ(selector.reports, 2);
}

TEST_F(Cpu, ALaunchThatMayRunLongUsesAllCoresAndNotTheSubmitter) {
  std::latch all_arrive(thread_count + 1);
  const auto body = [&](Tiles) { all_arrive.arrive_and_wait(); };
  const auto kernel = load({.may_run_long = true});
  const Ticket ticket = launch(*stream, *kernel, items(thread_count), body);
  EXPECT_FALSE(stream->done(ticket));
  all_arrive.arrive_and_wait();
  stream->wait(ticket);
}

TEST_F(Cpu, AllThreadsWorkWhenNobodyWaitsEachWithItsOwnLocalMemory) {
  std::latch all_arrive(thread_count);
  std::array<void*, thread_count> local_memory{};
  const auto body = [&](Tiles tiles) {
    local_memory.at(tiles.first) = tiles.local_memory;
    std::memset(tiles.local_memory, 1, cpu_device().properties().local_memory_bytes);
    all_arrive.arrive_and_wait();
  };
  poll(*stream, launch(*stream, *costly_kernel, items(thread_count), body));
  EXPECT_EQ(std::set(local_memory.begin(), local_memory.end()).size(), thread_count);
  for (void* memory : local_memory) EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % 128, 0U);
}

TEST_F(Cpu, WaiterAddsNoThreadBeyondTheCores) {
  std::atomic<unsigned> running = 0;
  std::atomic<bool> crowded = false;
  const auto body = [&](Tiles) {
    if (++running > thread_count) crowded = true;
    std::this_thread::yield();
    --running;
  };
  for (int i = 0; i < 50; ++i) stream->wait(launch(*stream, *costly_kernel, items(1000), body));
  EXPECT_FALSE(crowded);
}

TEST_F(Cpu, PiecesOfAStalledThreadAreStolen) {
  constexpr std::uint64_t count = 1024;
  std::latch others_done(count);
  const auto body = [&](Tiles tiles) {
    others_done.count_down(tiles.end - tiles.first);
    if (tiles.first == 0) others_done.wait();
  };
  stream->wait(launch(*stream, *costly_kernel, items(count), body));
  EXPECT_TRUE(others_done.try_wait());
}

TEST_F(Cpu, WaitingForAnEarlyCommandDoesNotWaitForALaterOne) {
  std::latch gate(1);
  const auto nothing = [](Tiles) {};
  const auto gated = [&](Tiles) { gate.wait(); };
  const Ticket early = launch(*stream, *costly_kernel, items(100), nothing);
  const Ticket late = launch(*stream, *costly_kernel, items(100), gated);
  stream->wait(early);
  EXPECT_FALSE(stream->done(late));
  gate.count_down();
  stream->wait(late);
}

TEST_F(Cpu, MixedCommandsFromManyThreadsKeepTheirStreamsOrder) {
  const auto submit_many = [&](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<int> counts(16);
    std::atomic<bool> in_order = true;
    std::vector<std::function<void(Tiles)>> steps(1000);
    const std::array streams = {device.create_stream(), device.create_stream()};
    Stream* previous = streams[0].get();
    Ticket ticket{};
    for (int step = 0; step < std::ssize(steps); ++step) {
      steps[step] = [&, step](Tiles tiles) {
        for (std::uint64_t tile = tiles.first; tile < tiles.end; ++tile)
          if (counts[tile]++ != step) in_order = false;
      };
      Stream* next = random() % 4 == 0 ? streams[random() % 2].get() : previous;
      next->wait_for(*previous, ticket);
      ticket = launch(*next, random() % 2 ? *cheap_kernel : *costly_kernel, items(16), steps[step]);
      previous = next;
      if (random() % 16 == 0) next->wait(ticket);
    }
    previous->wait(ticket);
    EXPECT_TRUE(in_order);
    EXPECT_EQ(counts, std::vector<int>(16, 1000));
  };
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (unsigned seed = 0; seed < 3; ++seed) threads.emplace_back(submit_many, seed);
}

TEST_F(Cpu, ManyStreamsAtOnceAllDrainWhenDestroyed) {
  std::latch gate(1);
  std::atomic<int> finished = 0;
  const auto body = [&](Tiles) {
    gate.wait();
    ++finished;
  };
  std::vector<std::unique_ptr<Stream>> streams(200);
  for (auto& each : streams) {
    each = device.create_stream();
    launch(*each, *costly_kernel, items(1), body);
  }
  gate.count_down();
  streams.clear();
  EXPECT_EQ(finished, 200);
}

TEST_F(Cpu, SubmitterCannotRunFarAheadOfTheDevice) {
  const auto nothing = [](Tiles) {};
  Ticket last{};
  for (int i = 0; i < 10'000; ++i) last = launch(*stream, *costly_kernel, items(2), nothing);
  EXPECT_TRUE(stream->done(Ticket{5'000}));
  stream->wait(last);
}

TEST_F(Cpu, ReductionRepeatsBitForBit) {
  const auto kernel = load(summing);
  const auto body = [](Tiles tiles) {
    for (std::uint64_t tile = tiles.first; tile < tiles.end; ++tile)
      *static_cast<float*>(tiles.state) += 1.0F / static_cast<float>(tile + 1);
  };
  std::set<float> totals;
  for (int i = 0; i < 20; ++i) {
    float total = -1;
    stream->wait(launch(*stream, *kernel, items(20'000), body, &total));
    totals.insert(total);
  }
  ASSERT_EQ(totals.size(), 1U);
  EXPECT_NEAR(*totals.begin(), 10.4807, 1e-3);
}

TEST_F(Cpu, EmptyRangeStillDeliversItsReduction) {
  const auto kernel = load(summing);
  float total = -1;
  const auto body = [](Tiles) { ADD_FAILURE(); };
  stream->wait(launch(*stream, *kernel, items(0), body, &total));
  EXPECT_EQ(total, 0);
}

TEST_F(Cpu, KernelsIgnoreTheCallersFloatingPointMode) {
  const unsigned original = _mm_getcsr(), changed = original | _MM_FLUSH_ZERO_ON | _MM_ROUND_UP;
  _mm_setcsr(changed);
  std::atomic<unsigned> seen = 0;
  const auto body = [&](Tiles) { seen |= _mm_getcsr(); };
  launch(*stream, *cheap_kernel, items(1), body);
  stream->wait(launch(*stream, *costly_kernel, items(100), body));
  const unsigned after = _mm_getcsr();
  _mm_setcsr(original);
  EXPECT_EQ(seen & (_MM_FLUSH_ZERO_MASK | _MM_ROUND_MASK), 0U);
  EXPECT_EQ(after & ~_MM_EXCEPT_MASK, changed & ~_MM_EXCEPT_MASK);
}

TEST_F(Cpu, LargePrivateArraysRunOnAWorkersStack) {
  constexpr std::size_t bytes = 100 * mebibyte;
  const auto kernel = load({.stack_bytes = bytes});
  std::thread::id runner;
  const auto body = [&](Tiles) {
    volatile char array[bytes];
    array[0] = 1;
    array[bytes - 1] = array[0];
    runner = std::this_thread::get_id();
  };
  stream->wait(launch(*stream, *kernel, items(1), body));
  EXPECT_NE(runner, std::this_thread::get_id());
}

TEST_F(Cpu, TooMuchPrivateOrLocalMemoryIsRefused) {
  const auto body = [](Tiles) { ADD_FAILURE(); };
  const auto greedy = load({.stack_bytes = 4'000'000'000});
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"test.cpp:1", "4000000000", "private"},
                         [&] { launch(*stream, *greedy, items(1), body); }));
  EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {"300000", "262144", "local"},
                         [&] { launch(*stream, *cheap_kernel, {.local_bytes = 300'000}, body); }));
}

TEST_F(Cpu, TimingEnclosesTheKernel) {
  std::uint64_t during = 0;
  const auto body = [&](Tiles) { during = now_ns(); };
  const auto timing = std::make_shared<Timing>();
  const std::uint64_t before = now_ns();
  stream->wait(launch(*stream, *costly_kernel, items(1), body, nullptr, timing));
  EXPECT_TRUE(
      std::ranges::is_sorted(std::array{before, timing->start, during, timing->end, now_ns()}));
}

TEST_F(Cpu, OverlappingCopyMovesTheOriginalBytes) {
  auto bytes = varied_bytes(mebibyte);
  const auto original = bytes;
  stream->wait(stream->copy(bytes.data() + 3, bytes.data(), mebibyte - 3, nullptr));
  EXPECT_EQ(std::memcmp(bytes.data() + 3, original.data(), mebibyte - 3), 0);
}

TEST_F(Cpu, FillKeepsItsOwnCopyOfThePattern) {
  std::vector<int> memory(mebibyte);
  int pattern = 0x01020304;
  const Ticket ticket = stream->fill(memory.data(), bytes_of(pattern), memory.size(), nullptr);
  pattern = 0;
  stream->wait(ticket);
  EXPECT_EQ(memory.back(), 0x01020304);
}

/// With the second cache size, all but the smallest use streaming stores.
TEST(CpuTransfers, PiecesCoverExactlyTheBytesAtAnyAlignment) {
  const auto run_backwards = [](const auto& operation) {
    for (std::uint32_t piece = operation.schedule.pieces; piece > 0; --piece)
      operation.run(piece - 1, piece);
  };
  for (const std::uint64_t cache_bytes : {1'000'000'000, 16})
    for (const std::size_t pattern_bytes : {1, 3, 8, 12, 5000})
      for (const std::size_t wanted : {1, 100, 300'000}) {
        const cpu::Machine machine{.threads = 3, .cache_bytes = cache_bytes};
        const auto pattern = varied_bytes(pattern_bytes);
        const std::size_t count = divide_up(wanted, pattern_bytes), bytes = count * pattern_bytes;
        std::vector<std::byte> filled(bytes + 100), copied(bytes + 100);
        cpu::Payload payload;
        run_backwards(cpu::Fill(&filled[5], pattern, count, machine, payload));
        run_backwards(cpu::Copy(&copied[19], &filled[5], bytes, machine));
        EXPECT_TRUE(holds_fill(filled, 5, pattern, count)) << pattern_bytes << " " << wanted;
        EXPECT_TRUE(holds_fill(copied, 19, pattern, count)) << pattern_bytes << " " << wanted;
      }
}

TEST_F(Cpu, AllocationsAreAlignedAndPadded) {
  for (const std::size_t bytes : {0, 100, 65'536, 2 << 20, 5'000'001})
    for (const std::size_t alignment : {1, 512, 16'384, 8 << 20}) {
      auto* memory = static_cast<char*>(device.allocate(bytes, alignment, MemoryKind::shared));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % std::max(alignment, min_alignment), 0U);
      memory[0] = memory[bytes] = 1;
      device.free(memory, bytes, MemoryKind::shared);
    }
}

TEST_F(Cpu, EqualArraysStartInDifferentCacheSets) {
  for (const std::size_t bytes : {256 * kibibyte, 4 * mebibyte}) {
    std::array<void*, 16> arrays{};
    std::set<std::uintptr_t> offsets;
    for (void*& array : arrays) {
      array = device.allocate(bytes, 4, MemoryKind::device);
      offsets.insert(reinterpret_cast<std::uintptr_t>(array) % 4096);
    }
    EXPECT_EQ(offsets.size(), arrays.size());
    for (void* array : arrays) device.free(array, bytes, MemoryKind::device);
  }
}

TEST_F(Cpu, AllocationBeyondMemoryAndSwapFailsAtOnce) {
  for (const std::size_t bytes : {std::size_t{1} << 46, SIZE_MAX})
    EXPECT_TRUE(fails_with(Error::Kind::out_of_memory, {std::to_string(bytes).c_str()},
                           [&] { device.allocate(bytes, 1, MemoryKind::host); }));
}

TEST(CpuLoader, ObjectsCanCallTheLibraries) {
  void* function =
      cpu::load_object(read_file(FORWARDING_KERNEL), "test").symbols.at("call_libraries");
  using Function = double(double, std::uint64_t, std::size_t);
  EXPECT_EQ(reinterpret_cast<Function*>(function)(3.0, 7, sizeof(double)), 8 + 1 + 1);
}

TEST(CpuLoader, BadObjectsAreBuildErrors) {
  EXPECT_TRUE(fails_with(Error::Kind::build, {"test.cpp:1", "no_such_function"},
                         [] { load(cheap, UNRESOLVED_KERNEL); }));
  for (const std::string& code : {std::string("text"), read_file(FORWARDING_KERNEL).substr(0, 100)})
    EXPECT_TRUE(
        fails_with(Error::Kind::build, {"broken"}, [&] { cpu::load_object(code, "broken"); }));
}

} // namespace
} // namespace cliffless::test
