// Chains of kernels with eager passes, which fuse all that may be. The dump tells what was.
#include <sycl/sycl.hpp>

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <regex>

#include <sys/wait.h>
#include <unistd.h>

namespace {

namespace fs = std::filesystem;

constexpr int count = 1000;

const fs::path dump = [] {
  const fs::path folder = fs::temp_directory_path() / ("fusion." + std::to_string(getpid()));
  setenv("CLIFFLESS_DUMP", folder.c_str(), 1);
  setenv("CLIFFLESS_PASSES", "eager", 1);
  return folder;
}();

/// A fused kernel, by its remark.
struct Fusion {
  int parts = 0, accesses = 0;
};

/// Of those in the dump, the one with the most parts.
Fusion longest_fusion() {
  const std::regex remark("fuse: the kernels at (.*) run as one, with (\\d+) of");
  Fusion longest;
  for (const fs::directory_entry& entry : fs::directory_iterator(dump)) {
    if (entry.path().extension() != ".txt") continue;
    std::ifstream file(entry.path());
    std::smatch found;
    for (std::string line; std::getline(file, line);)
      if (line.find("fuse:") != std::string::npos && std::regex_search(line, found, remark))
        if (const int parts = 1 + std::count(found[1].first, found[1].second, ',');
            parts > longest.parts)
          longest = {parts, std::stoi(found[2])};
  }
  return longest;
}

class Chains : public testing::Test {
protected:
  Chains() { fs::create_directories(dump); }
  ~Chains() override {
    for (void* memory : allocated_) sycl::free(memory, queue);
    fs::remove_all(dump);
  }

  /// Each element holds its index.
  template <typename T = int>
  T* array(std::size_t size = count, sycl::usm::alloc kind = sycl::usm::alloc::device) {
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), 0);
    T* memory = sycl::malloc<T>(size, queue, kind);
    allocated_.push_back(memory);
    queue.copy(values.data(), memory, size).wait();
    return memory;
  }

  template <typename T, typename Formula>
  void expect(const T* memory, Formula formula, int size = count) {
    std::vector<T> values(size);
    queue.copy(memory, values.data(), size).wait();
    for (int i = 0; i < size; ++i) ASSERT_EQ(values[i], T(formula(i))) << "at " << i;
  }

  /// Runs and checks a chain until so many parts have been fused, as a window may expire early.
  template <typename Chain> Fusion fuse(int parts, Chain chain) {
    for (int attempt = 0; attempt < 100 && !HasFailure() && longest_fusion().parts < parts;
         ++attempt) {
      chain();
      queue.wait();
    }
    chain();
    EXPECT_EQ(longest_fusion().parts, parts);
    return longest_fusion();
  }

  template <typename Chain> void keep_apart(Chain chain) {
    for (int round = 0; round < 4; ++round) chain();
    queue.wait();
    EXPECT_EQ(longest_fusion().parts, 0);
  }

  sycl::queue queue{sycl::property::queue::in_order()};

private:
  std::vector<void*> allocated_;
};

TEST_F(Chains, TheNodesOfAGraphAreFusedAcrossEmptyNodesAndItsOwnMemory) {
  namespace experimental = sycl::ext::oneapi::experimental;
  int *in = array(), *out = array();
  experimental::command_graph graph(queue);
  graph.begin_recording(queue);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = 5 * in[i]; });
  auto* temporary = static_cast<int*>(
      experimental::async_malloc(queue, sycl::usm::alloc::device, count * sizeof(int)));
  queue.parallel_for(count, [=](sycl::id<1> i) { temporary[i] = out[i] - 1; });
  queue.ext_oneapi_submit_barrier();
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] += temporary[i]; });
  experimental::async_free(queue, temporary);
  graph.end_recording();
  const auto executable = graph.finalize();
  fuse(3, [&] {
    queue.ext_oneapi_graph(executable);
    expect(out, [](int i) { return 10 * i - 1; });
  });
}

TEST_F(Chains, ValuesPassInRegistersAndOnlyOverwrittenStoresGo) {
  int *in = array(), *middle = array(), *out = array();
  int step = 0;
  const Fusion fusion = fuse(3, [&] {
    const int addend = ++step;
    queue.parallel_for(count, [=](sycl::id<1> i) { middle[i] = 2 * in[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = middle[i] + addend; });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] *= 3; });
    expect(middle, [](int i) { return 2 * i; });
    expect(out, [=](int i) { return 3 * (2 * i + addend); });
  });
  EXPECT_EQ(fusion.accesses, 3);
}

/// On NVIDIA's GPUs they become a graph, whose arguments change while its earlier launches run.
TEST_F(Chains, ManyStepsThatCannotBeFusedEachHaveTheirOwnScalarsAndRanges) {
  constexpr int steps = 600;
  int *a = array(), *b = array(), *sums = array(steps);
  std::vector<int> model(count), shifted(count), totals(steps);
  std::iota(model.begin(), model.end(), 0);
  for (int step = 0; step < steps; ++step) {
    const int part = count - step % 7;
    queue.parallel_for(count, [=](sycl::id<1> i) { b[i] = (a[(i + 1) % count] + step) % 1000; });
    queue.parallel_for(sycl::range<1>(part), sycl::reduction(sums + step, sycl::plus<>()),
                       [=](sycl::id<1> i, auto& sum) { sum += a[i] = b[count - 1 - i]; });
    for (int i = 0; i < count; ++i) shifted[i] = (model[(i + 1) % count] + step) % 1000;
    std::copy_n(shifted.rbegin(), part, model.begin());
    totals[step] = std::accumulate(model.begin(), model.begin() + part, step);
  }
  expect(a, [&](int i) { return model[i]; });
  expect(sums, [&](int i) { return totals[i]; }, steps);
}

TEST_F(Chains, ASeriesOfOneKernelRunsEachLaunch) {
  constexpr int steps = 700;
  int *from = array(), *to = array();
  keep_apart([&] {
    for (int step = 0; step < steps; ++step, std::swap(from, to))
      queue.parallel_for(count, [=](sycl::id<1> i) { to[i] = from[i] + step; });
  });
  expect(from, [](int i) { return i + 4 * steps * (steps - 1) / 2; });
}

TEST_F(Chains, NoMultiplyAddFormsAcrossASeam) {
  float *x = array<float>(), *y = array<float>();
  const float factor = 1 + 0x1p-12F;
  fuse(3, [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { x[i] = factor; });
    queue.parallel_for(count, [=](sycl::id<1> i) { y[i] = x[i] * x[i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { y[i] -= 1; });
    expect(y, [](int) { return 0x1p-11F; });
  });
}

TEST_F(Chains, MathGivesTheSameBitsWhenItsArgumentBecomesAConstant) {
  constexpr int functions = 10, arguments = 8;
  auto* x = reinterpret_cast<std::array<float, arguments>*>(array<float>());
  auto* out = array<float>();
  const auto chain = [&](bool waits) {
    queue.single_task([=] { *x = {0.3F, 0.5F, 1.7F, 2, 3, 4.9F, 7.1F, 23.45F}; });
    if (waits) queue.wait();
    queue.single_task([=] {
#pragma unroll
      for (int k = 0; k < arguments; ++k) {
        const float a = (*x)[k], b = (*x)[(k + 3) % arguments];
        const float results[functions] = {
            sycl::sin(a),  sycl::tan(a),  sycl::exp(a),      sycl::log(a),   sycl::pow(b, a),
            sycl::tanh(a), sycl::cbrt(a), sycl::atan2(a, b), sycl::rsqrt(a), a * b + 0.1F};
#pragma unroll
        for (int f = 0; f < functions; ++f) out[k * functions + f] = results[f];
      }
    });
  };
  chain(true);
  std::array<float, functions * arguments> apart{};
  queue.memcpy(&apart, out, sizeof apart).wait();
  fuse(2, [&] {
    chain(false);
    expect(out, [&](int i) { return apart[i]; }, functions * arguments);
  });
}

TEST_F(Chains, FastMathDoesNotReachAcrossKernels) {
#pragma float_control(precise, off)
  float* x = array<float>();
  keep_apart([&] {
    queue.fill(x, 0.25F, count);
    queue.parallel_for(count, [=](sycl::id<1> i) { x[i] += 0x1p23F; });
    queue.parallel_for(count, [=](sycl::id<1> i) { x[i] -= 0x1p23F; });
    expect(x, [](int) { return 0; });
  });
}

TEST_F(Chains, MathFunctionsAreNoObstacle) {
  float* x = array<float>();
  fuse(3, [&] {
    queue.fill(x, 0.0F, count);
    queue.parallel_for(count, [=](sycl::id<1> i) { x[i] = sycl::exp(x[i]) + sycl::tanh(x[i]); });
    queue.parallel_for(count,
                       [=](sycl::id<1> i) { x[i] = sycl::round(sycl::native::sqrt(4 * x[i])); });
    expect(x, [](int) { return 2; });
  });
}

TEST_F(Chains, ALaterKernelMayReadTheBytesAsAnotherType) {
  auto *reals = array<float>(), *copies = array<float>();
  auto* halves = reinterpret_cast<std::uint16_t*>(reals);
  fuse(3, [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { reals[i] = 1; });
    queue.parallel_for(count, [=](sycl::id<1> i) { halves[2 * i + 1] += 0x80; });
    queue.parallel_for(count, [=](sycl::id<1> i) { copies[i] = reals[i]; });
    expect(copies, [](int) { return 2; });
  });
}

TEST_F(Chains, AFillACopyAGridAndAReductionAreOneKernel) {
  int *in = array(), *sums = array(), *copy = array(), *total = array(1);
  fuse(4, [&] {
    queue.fill(sums, 5, count);
    queue.copy(in, copy, count);
    queue.parallel_for(sycl::range(20, 50), [=](sycl::item<2> at) {
      sums[at.get_linear_id()] += copy[at.get_linear_id()] + int(at[0]);
    });
    queue.parallel_for(
        sycl::range(count),
        sycl::reduction(total, std::plus(), sycl::property::reduction::initialize_to_identity()),
        [=](sycl::id<1> i, auto& sum) { sum += sums[i]; });
    expect(sums, [](int i) { return 5 + i + i / 50; });
    expect(total, [](int) { return 5 * count + 999 * count / 2 + 19 * count / 2; }, 1);
  });
}

TEST_F(Chains, EachPartKeepsItsOwnRangeAndWorkGroups) {
  int* data = array();
  const int width = 50, height = 20;
  fuse(3, [&] {
    queue.parallel_for(sycl::nd_range<2>({24, 64}, {8, 32}), [=](sycl::nd_item<2> at) {
      const int x = at.get_group(1) * at.get_local_range(1) + at.get_local_id(1);
      const int y = at.get_global_id(0);
      if (x < width && y < height) data[y * width + x] = at.get_local_linear_id();
    });
    queue.parallel_for(sycl::nd_range<2>({20, 50}, {2, 5}), [=](sycl::nd_item<2> at) {
      data[at.get_global_linear_id()] += 1000 * at.get_group_linear_id();
    });
    queue.parallel_for(sycl::range(19, 49), [=](sycl::item<2> at) {
      data[at[0] * width + at[1]] += 1000000 * at.get_range(1);
    });
    expect(data, [](int i) {
      const int x = i % 50, y = i / 50;
      return y % 8 * 32 + x % 32 + 1000 * (y / 2 * 10 + x / 5) + (x < 49 && y < 19) * 49000000;
    });
  });
}

TEST_F(Chains, FlatIndicesIntoPaddedRowsAreUnderstood) {
  const int width = 50, pitch = 64;
  int *padded = array(count / width * pitch), *out = array();
  const auto place = [=](int i) { return i / width * pitch + i % width; };
  fuse(2, [&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { padded[place(i)] = 2 * int(i); });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = padded[place(i)] + 1; });
    expect(out, [](int i) { return 2 * i + 1; });
  });
}

TEST_F(Chains, AShortLoopOverAWorkItemsOwnElementsIsNoObstacle) {
  const int channels = 3;
  int *pixels = array(channels * count), *out = array();
  fuse(2, [&, length = channels] {
    queue.parallel_for(count, [=](sycl::id<1> i) {
      for (int c = 0; c < length; ++c) pixels[length * i + c] = int(i) + c;
    });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = pixels[length * i + 2]; });
    expect(out, [](int i) { return i + 2; });
  });
}

TEST_F(Chains, BuffersAndEventsOfAnOutOfOrderQueueAreEnough) {
  sycl::queue unordered(queue.get_context(), queue.get_device());
  sycl::buffer<int> first(count), second(count);
  int* out = array();
  fuse(3, [&] {
    const sycl::event written = unordered.submit([&](sycl::handler& group) {
      const sycl::accessor to(first, group, sycl::write_only);
      group.parallel_for(count, [=](sycl::id<1> i) { to[i] = int(i); });
    });
    const sycl::event doubled = unordered.submit([&](sycl::handler& group) {
      const sycl::accessor from(first, group, sycl::read_only);
      const sycl::accessor to(second, group, sycl::write_only);
      group.parallel_for(count, [=](sycl::id<1> i) { out[i] = to[i] = 2 * from[i]; });
    });
    const sycl::event last =
        unordered.parallel_for(count, doubled, [=](sycl::id<1> i) { out[i] += 1; });
    EXPECT_EQ(sycl::host_accessor(second)[7], 14);
    last.wait();
    EXPECT_NE(written, last);
    EXPECT_EQ(written.get_info<sycl::info::event::command_execution_status>(),
              sycl::info::event_command_status::complete);
    expect(out, [](int i) { return 2 * i + 1; });
  });
}

TEST_F(Chains, OneKernelIsFusedWithItselfOnOtherArrays) {
  int *a = array(), *b = array(), *c = array();
  const auto add_one = [&](int* to, const int* from) {
    queue.parallel_for(count, [=](sycl::id<1> i) { to[i] = from[i] + 1; });
  };
  fuse(2, [&] {
    add_one(b, a);
    add_one(c, b);
    expect(c, [](int i) { return i + 2; });
  });
}

TEST_F(Chains, AKernelIsNotFusedWithItsRepeat) {
  int *a = array(), *b = array();
  keep_apart([&] {
    queue.parallel_for(count, [to = a, from = b](sycl::id<1> i) { to[i] = from[i] + 1; });
    std::swap(a, b);
  });
  expect(b, [](int i) { return i + 4; });
}

TEST_F(Chains, TheSameKernelsStayApartOnceAPointerIsShifted) {
  int *data = array(count + 1), *out = array();
  const auto chain = [&](int shift) {
    const int* from = data + shift;
    queue.parallel_for(count + 1, [=](sycl::id<1> i) { data[i] = int(i) * (shift + 2); });
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = from[i]; });
    expect(out, [=](int i) { return (i + shift) * (shift + 2); });
  };
  fuse(2, [&] { chain(0); });
  for (const int shift : {1, 0, 1}) chain(shift);
}

TEST_F(Chains, ReversalsGathersAndBroadcastsStayApart) {
  int *a = array(), *b = array(), *indices = array();
  keep_apart([&] {
    queue.parallel_for(count, [=](sycl::id<1> i) { a[i] = int(i); });
    queue.parallel_for(count, [=](sycl::id<1> i) { b[i] = a[count - 1 - i]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { a[i] = b[indices[i] / 2]; });
    queue.parallel_for(count, [=](sycl::id<1> i) { b[i] = a[count - 1]; });
    expect(b, [](int) { return count / 2; });
  });
}

TEST_F(Chains, ASumOfFloatsKeepsItsOwnKernelAndAMaximumDoesNot) {
  float *data = array<float>(), *result = array<float>(1);
  const auto chain = [&](auto operation, float expected) {
    queue.parallel_for(count, [=](sycl::id<1> i) { data[i] = float(i); });
    queue.parallel_for(
        sycl::range(count),
        sycl::reduction(result, operation, sycl::property::reduction::initialize_to_identity()),
        [=](sycl::id<1> i, auto& total) { total.combine(data[i]); });
    expect(result, [=](int) { return expected; }, 1);
  };
  keep_apart([&] { chain(sycl::plus<float>(), 999 * count / 2.0F); });
  fuse(2, [&] { chain(sycl::maximum<float>(), count - 1); });
}

TEST_F(Chains, AFlagIsSetAfterAllThatCameBeforeWithoutAWait) {
  int *data = array(count, sycl::usm::alloc::host), *flag = array(1, sycl::usm::alloc::host);
  int step = 0;
  keep_apart([&] {
    const int value = ++step;
    queue.parallel_for(count, [=](sycl::id<1> i) { data[i] = value; });
    queue.single_task([=] { *flag = value; });
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != value) {
    }
    EXPECT_EQ(data[count - 1], value);
  });
}

TEST_F(Chains, ProfiledCommandsKeepTheirOwnTimes) {
  sycl::queue profiled(
      queue.get_context(), queue.get_device(),
      {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()});
  int* data = array();
  keep_apart([&] {
    profiled.parallel_for(count, [=](sycl::id<1> i) { data[i] = 1; });
    profiled.parallel_for(count, [=](sycl::id<1> i) { data[i] += 1; }).wait();
  });
}

TEST_F(Chains, HeldCommandsComeBeforeAFreeAHostTaskAndAnotherQueue) {
  sycl::queue other(queue.get_context(), queue.get_device());
  int* out = array(count, sycl::usm::alloc::host);
  for (int round = 1; round <= 20; ++round) {
    int* scratch = sycl::malloc_device<int>(count, queue);
    queue.parallel_for(count, [=](sycl::id<1> i) { scratch[i] = round; });
    const sycl::event copied =
        queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = scratch[i]; });
    int seen = 0;
    const auto look = [&](sycl::handler& group) {
      group.depends_on(copied);
      group.host_task([&] { seen = out[count - 1]; });
    };
    if (round % 3 != 0) (round % 3 == 1 ? queue : other).submit(look).wait();
    sycl::free(scratch, queue);
    EXPECT_EQ(round % 3 != 0 ? seen : out[count - 1], round);
  }
}

TEST_F(Chains, CommandsOutliveTheirQueueAndPrecedeAFork) {
  if (!queue.get_device().is_cpu() || queue.get_backend() == sycl::backend::opencl) GTEST_SKIP();
  int* data = array(1);
  const auto increment = [=] { ++*data; };
  sycl::queue().single_task(increment).wait();
  sycl::queue().single_task(increment);
  EXPECT_EQ(*data, 2);
  queue.single_task(increment);
  const pid_t child = fork();
  if (child == 0) _exit(*data);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

TEST_F(Chains, AForkWaitsForTheThreadThatIssuesAnExpiredWindow) {
  if (queue.get_backend() != sycl::backend::ext_cliffless_cpu) GTEST_SKIP();
  constexpr int flag_count = 30;
  int* flags = array(flag_count, sycl::usm::alloc::host);
  for (int round = flag_count; round < flag_count + 20 && !HasFailure(); ++round) {
    for (int* flag = flags; flag != flags + flag_count; ++flag)
      queue.single_task([=] { *flag = round; });
    while (__atomic_load_n(flags, __ATOMIC_ACQUIRE) != round) {
    }
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      queue.single_task([] {}).wait();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

} // namespace
