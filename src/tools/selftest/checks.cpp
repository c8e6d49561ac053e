// Families of kernels, each compared with the host. Arithmetic is unsigned, so that any data will
// do.
#include "tools/selftest/arrays.hpp"

namespace cliffless::selftest {
namespace {

using std::size_t;
using sycl::usm::alloc;

/// Runs `body(id, in, out)` over `range` on the device and on the host. Both arrays start random
/// and end in a margin, which shows a store past the end.
template <typename T, size_t Width = 1, int Dimensions, typename Body>
void compare(sycl::queue& queue, Random& random, sycl::range<Dimensions> range, Body body,
             double tolerance = 0, int launches = 1, alloc kind = alloc::device) {
  const auto input = random_values<T>(random, range.size() * Width + 64);
  auto output = random_values<T>(random, input.size());
  const Array<T> from(queue, input, kind), to(queue, output, kind);
  for (int launch = 0; launch < launches; ++launch) {
    queue.parallel_for(range, [body, in = from.get(), out = to.get()](sycl::id<Dimensions> at) {
      body(at, in, out);
    });
    sycl::id<Dimensions> at;
    for (size_t i = 0; i < range.size(); ++i) {
      body(at, input.data(), output.data());
      for (int d = Dimensions - 1; d >= 0 && ++at[d] == range[d]; --d) at[d] = 0;
    }
  }
  expect(to.read(), [&](size_t i) { return output[i]; }, tolerance);
}

/// At least `items`, in rows that are odd or even as it is.
sycl::range<2> grid(Random& random, size_t items) {
  const size_t columns = (size_t(std::sqrt(items)) / 8 + 1 + random() % 4) * 8 + items % 2;
  return {items / columns + 1, columns};
}

template <typename T> void copy(sycl::queue& queue, Random& random, size_t items) {
  const size_t shift = items % 2 * (random() % 16); // Misaligns the source.
  compare<T>(queue, random, sycl::range(items),
             [=](size_t i, auto in, auto out) { out[i] = in[i + shift]; });
}

void stencil(sycl::queue& queue, Random& random, size_t items) {
  const auto range = grid(random, items);
  const int rows = int(range[0]), columns = int(range[1]);
  compare<Word>(queue, random, range, [=](sycl::id<2> at, auto in, auto out) {
    const int y = int(at[0]), x = int(at[1]);
    Word sum = 0;
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx)
        sum = 3 * sum +
              in[std::clamp(y + dy, 0, rows - 1) * columns + std::clamp(x + dx, 0, columns - 1)];
    out[y * columns + x] = sum;
  });
}

void indices(sycl::queue& queue, Random& random, size_t items) {
  const size_t depth = 2 + random() % 6;
  const auto face = grid(random, items / depth);
  compare<Word>(queue, random, sycl::range(depth, face[0], face[1]),
                [=](sycl::id<3> at, auto in, auto out) {
                  const size_t i = (at[0] * face[0] + at[1]) * face[1] + at[2];
                  const size_t transposed = (at[0] * face[1] + at[2]) * face[0] + at[1];
                  out[i] = in[transposed] + Word(i / depth + i % face[0]);
                });
}

/// The layout of an array changes only after several launches have used few of its fields.
void structs(sycl::queue& queue, Random& random, size_t items) {
  struct Account {
    Word owner, balance, rate, limit;
  };
  const auto body = [](size_t i, const Word* in, Word* out) {
    reinterpret_cast<Account*>(out)[i].balance += reinterpret_cast<const Account*>(in)[i].rate;
  };
  compare<Word, 4>(queue, random, sycl::range(items), body, 0, 20);
}

void gather(sycl::queue& queue, Random& random, size_t items) {
  compare<Word>(queue, random, sycl::range(items),
                [=](size_t i, auto in, auto out) { out[i] = in[in[i] % items]; });
}

void private_array(sycl::queue& queue, Random& random, size_t items) {
  compare<Word>(queue, random, sycl::range(items), [](size_t i, auto in, auto out) {
    Word bins[8] = {};
    for (Word bits = in[i]; bits != 0; bits >>= 3) bins[bits % 8] += bits;
    out[i] = bins[out[i] % 8];
  });
}

template <alloc Kind> void usm(sycl::queue& queue, Random& random, size_t items) {
  const auto body = [](size_t i, auto in, auto out) { out[i] = out[i] * 5 + in[i]; };
  compare<Word>(queue, random, sycl::range(items), body, 0, 3, Kind);
}

template <typename T> void math(sycl::queue& queue, Random& random, size_t items) {
  const auto body = [](size_t i, const T* in, T* out) {
    const T x = in[i], y = x + T(1);
    out[i] = sycl::sin(x) * sycl::exp(x) + sycl::log(y) / sycl::sqrt(y);
  };
  const double tolerance = sizeof(T) == 2 ? 2e-2 : sizeof(T) == 4 ? 4e-6 : 1e-14;
  compare<T>(queue, random, sycl::range(items), body, tolerance);
}

void buffers(sycl::queue& queue, Random& random, size_t items) {
  const auto input = random_values<Word>(random, items);
  const auto body = [=](size_t i, const auto& in) { return in[i] ^ in[items - 1 - i] / 3; };
  std::vector<Word> output(items);
  {
    sycl::buffer<Word> from(input.data(), items), to(output.data(), items);
    queue.submit([&](sycl::handler& handler) {
      const sycl::accessor in(from, handler, sycl::read_only);
      const sycl::accessor out(to, handler, sycl::write_only);
      handler.parallel_for(items, [=](sycl::id<1> i) { out[i] = body(i, in); });
    });
  }
  expect(output, [&](size_t i) { return body(i, input); });
}

void reductions(sycl::queue& queue, Random& random, size_t items) {
  const auto input = random_values<Word>(random, items);
  std::vector<Word> totals(2);
  const Array<Word> from(queue, input), to(queue, totals);
  const auto body = [](Word value, auto& sum, auto& parity) { sum += value, parity ^= value; };
  queue.parallel_for(sycl::range(items), sycl::reduction(to.get(), sycl::plus<>()),
                     sycl::reduction(to.get() + 1, sycl::bit_xor<>()),
                     [body, in = from.get()](sycl::id<1> i, auto& sum, auto& parity) {
                       body(in[i], sum, parity);
                     });
  for (const Word value : input) body(value, totals[0], totals[1]);
  expect(to.read(), [&](size_t i) { return totals[i]; });
}

/// The sums are small whole numbers, so with floats too their order does not matter.
template <typename T> void atomics(sycl::queue& queue, Random& random, size_t items) {
  const auto input = random_values<Word>(random, items);
  std::vector<T> bins(251);
  const Array<Word> from(queue, input);
  const Array<T> to(queue, bins);
  const auto body = [](Word value, T* out) {
    using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    Atomic(out[value % 251]).fetch_add(T(value >> 30));
  };
  queue.parallel_for(items,
                     [body, in = from.get(), out = to.get()](sycl::id<1> i) { body(in[i], out); });
  for (const Word value : input) body(value, bins.data());
  expect(to.read(), [&](size_t i) { return bins[i]; });
}

/// The host has no work-groups, so each of these kernels comes with `reference(values, id, size)`,
/// which is given the values of the whole group. Groups have two dimensions, and some have one row.
template <typename Body, typename Reference>
void compare_groups(sycl::queue& queue, Random& random, size_t items, Body body,
                    Reference reference) {
  const size_t limit = queue.get_device().get_info<sycl::info::device::max_work_group_size>();
  const size_t rows = std::min<size_t>(1 + random() % 4, limit);
  const size_t columns = std::min<size_t>(8 * (1 + random() % 8) - items % 2, limit / rows);
  const size_t size = rows * columns, groups = items / size + 1;
  const auto input = random_values<Word>(random, groups * size);
  const Array<Word> values(queue, input);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<Word> local(size, handler);
    handler.parallel_for(sycl::nd_range<2>({rows, groups * columns}, {rows, columns}),
                         [=, data = values.get()](sycl::nd_item<2> item) {
                           const size_t id = item.get_local_linear_id();
                           Word& value = data[item.get_group_linear_id() * size + id];
                           value = body(item, value, local);
                         });
  });
  expect(values.read(), [&](size_t i) { return reference(&input[i - i % size], i % size, size); });
}

void barriers(sycl::queue& queue, Random& random, size_t items) {
  const auto body = [](sycl::nd_item<2> item, Word value, const auto& local) {
    const size_t id = item.get_local_linear_id();
    for (int round = 0; round < 3; ++round) {
      local[id] = value;
      sycl::group_barrier(item.get_group());
      value = local[(id + 37) % local.size()];
      sycl::group_barrier(item.get_group());
    }
    return value;
  };
  compare_groups(queue, random, items, body,
                 [](const Word* in, size_t id, size_t size) { return in[(id + 111) % size]; });
}

void scan_and_reduce(sycl::queue& queue, Random& random, size_t items) {
  const auto body = [](sycl::nd_item<2> item, Word value, const auto&) {
    return sycl::inclusive_scan_over_group(item.get_group(), value, sycl::plus<>()) ^
           sycl::reduce_over_group(item.get_group(), value, sycl::maximum<>());
  };
  Word sum = 0, largest = 0;
  compare_groups(queue, random, items, body, [&](const Word* in, size_t id, size_t size) {
    if (id == 0) sum = 0, largest = *std::max_element(in, in + size);
    return (sum += in[id]) ^ largest;
  });
}

/// Each item takes from the next lane. The device chooses the size of sub-groups, so it is the
/// kernel that finds that item, through local memory, and the result is 0 if the two ways agree.
void shuffles(sycl::queue& queue, Random& random, size_t items) {
  const auto body = [](sycl::nd_item<2> item, Word value, const auto& local) {
    const sycl::sub_group lanes = item.get_sub_group();
    const size_t id = item.get_local_linear_id(), lane = id % lanes.get_max_local_range()[0];
    const size_t next = (lane + 1) % lanes.get_local_linear_range();
    local[id] = value;
    sycl::group_barrier(item.get_group());
    return (sycl::select_from_group(lanes, value, next) ^ local[id - lane + next]) |
           Word(lane ^ lanes.get_local_linear_id());
  };
  compare_groups(queue, random, items, body, [](const Word*, size_t, size_t) { return Word{0}; });
}

} // namespace

std::vector<Check> checks() {
  using sycl::aspect;
  return {{"8-bit copy", copy<std::uint8_t>},
          {"16-bit copy", copy<std::uint16_t>},
          {"clamped stencil", stencil},
          {"3-D indices", indices},
          {"array of structs", structs},
          {"gather", gather},
          {"private array", private_array},
          {"buffers", buffers},
          {"device USM", usm<alloc::device>},
          {"host USM", usm<alloc::host>, {aspect::usm_host_allocations}},
          {"shared USM", usm<alloc::shared>, {aspect::usm_shared_allocations}},
          {"reductions", reductions},
          {"barriers and local memory", barriers},
          {"group scan and reduce", scan_and_reduce},
          {"sub-group shuffles", shuffles},
          {"integer atomics", atomics<Word>},
          {"float atomics", atomics<float>},
          {"float math", math<float>},
          {"half math", math<sycl::half>, {aspect::fp16}},
          {"double math", math<double>, {aspect::fp64}}};
}

} // namespace cliffless::selftest
