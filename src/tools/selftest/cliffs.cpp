// The five performance cliffs: each job as one would first write it, and as tuned by hand.
#include "tools/selftest/smooth.hpp"

#include <chrono>

namespace cliffless::selftest {
namespace {

using std::size_t;
using sycl::usm::alloc;

constexpr size_t columns = 4096;
constexpr Word calls = 42;

/// Enough that the launch itself is a small part of the time, also on a GPU.
size_t item_count(const sycl::queue& queue) {
  return items_that_fit(queue, queue.get_device().is_gpu() ? 1 << 24 : 1 << 22) / columns * columns;
}

template <typename Launch> Timing measure(sycl::queue& queue, Launch launch) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (Word call = 0; call < calls; ++call) {
    const Clock::time_point start = Clock::now();
    launch();
    queue.wait_and_throw();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::sort(times.begin() + 1, times.end());
  return {times[0], times[calls / 2]};
}

/// Adds to one field of each struct. A struct of one field is a plain array. Each `Row` of the
/// table has kernels of its own, so that no first call finds its kernel compiled by another.
template <size_t Fields, alloc Kind, int Row> Timing update(sycl::queue& queue, Random& random) {
  struct Record {
    Word fields[Fields];
  };
  const size_t count = item_count(queue);
  const auto input = random_values<Word>(random, count * Fields);
  const Array<Word> values(queue, input, Kind);
  auto* records = reinterpret_cast<Record*>(values.get());
  const Timing timing = measure(
      queue, [&] { queue.parallel_for(count, [=](sycl::id<1> i) { records[i].fields[0] += 1; }); });
  expect(values.read(), [&](size_t i) { return input[i] + (i % Fields == 0 ? calls : 0); });
  return timing;
}

Timing shared_memory(sycl::queue& queue, Random& random, bool tuned) {
  return (tuned ? update<1, alloc::device, 0> : update<1, alloc::shared, 0>)(queue, random);
}

Timing structs(sycl::queue& queue, Random& random, bool tuned) {
  return (tuned ? update<1, alloc::device, 1> : update<8, alloc::device, 1>)(queue, random);
}

template <typename T> Timing copy(sycl::queue& queue, Random& random) {
  const size_t count = item_count(queue) * sizeof(Word) / sizeof(T);
  const auto input = random_values<T>(random, count);
  const Array<T> from(queue, input), to(queue, std::vector<T>(count));
  const Timing timing = measure(queue, [&] {
    queue.parallel_for(count, [in = from.get(), out = to.get()](sycl::id<1> i) { out[i] = in[i]; });
  });
  expect(to.read(), [&](size_t i) { return input[i]; });
  return timing;
}

Timing narrow_copy(sycl::queue& queue, Random& random, bool tuned) {
  return (tuned ? copy<Word> : copy<std::uint8_t>)(queue, random);
}

template <bool Padded> Timing stencil(sycl::queue& queue, Random& random) {
  const int rows = int(item_count(queue) / columns), width = int(columns);
  const auto body = [=](const Word* in, int y, int x) {
    Word sum = 0;
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx)
        sum += Padded
                   ? in[(y + 1 + dy) * (width + 2) + x + 1 + dx]
                   : in[std::clamp(y + dy, 0, rows - 1) * width + std::clamp(x + dx, 0, width - 1)];
    return sum;
  };
  const auto input = random_values<Word>(random, (rows + 2) * (columns + 2));
  const Array<Word> from(queue, input), to(queue, std::vector<Word>(rows * columns));
  const auto kernel = [body, in = from.get(), out = to.get()](sycl::item<2> at) {
    out[at.get_linear_id()] = body(in, int(at[0]), int(at[1]));
  };
  const Timing timing =
      measure(queue, [&] { queue.parallel_for(sycl::range<2>(rows, columns), kernel); });
  expect(to.read(),
         [&](size_t i) { return body(input.data(), int(i / columns), int(i % columns)); });
  return timing;
}

Timing borders(sycl::queue& queue, Random& random, bool tuned) {
  return (tuned ? stencil<true> : stencil<false>)(queue, random);
}

Timing debug_build(sycl::queue& queue, Random& random, bool tuned) {
  const size_t count = item_count(queue);
  const auto input = random_values<Word>(random, count);
  const Array<Word> from(queue, input), to(queue, std::vector<Word>(count));
  const auto launch = tuned ? smooth<true> : smooth<false>;
  const Timing timing = measure(queue, [&] { launch(queue, from.get(), to.get(), count); });
  expect(to.read(), [&](size_t i) { return smoothed(input.data(), i, count); });
  return timing;
}

} // namespace

std::vector<Cliff> cliffs() {
  return {{"malloc_shared / malloc_device", shared_memory, {sycl::aspect::usm_shared_allocations}},
          {"structs / arrays", structs},
          {"u8 / u32 copy", narrow_copy},
          {"clamped / padded stencil", borders},
          {"-O0 -g / -O2", debug_build}};
}

} // namespace cliffless::selftest
