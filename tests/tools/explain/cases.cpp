// Small programs with one fault each, and their twins without it. The argument chooses one. A
// comment
// "@name" marks the line that a report on that case must give.
#include <sycl/sycl.hpp>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr std::size_t side = 1024, count = side * side;
constexpr int steps = 8;

using Counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

sycl::queue& queue() {
  static sycl::queue instance{sycl::property::queue::in_order()};
  return instance;
}

/// It lives as long as the program.
template <typename T> T* zeros(std::size_t size = count) {
  T* data = sycl::malloc_device<T>(size, queue());
  queue().memset(data, 0, size * sizeof(T));
  return data;
}

template <typename Range, typename... Kernel> void repeat(Range range, const Kernel&... kernel) {
  for (int step = 0; step < steps; ++step) queue().parallel_for(range, kernel...).wait();
}

void chain() {
  float *a = zeros<float>(), *b = zeros<float>();
  for (int step = 0; step < 8 * steps; ++step) {
    queue().parallel_for(count, [=](sycl::id<1> i) { a[i] += 1; });           // @first_link
    queue().parallel_for(count, [=](sycl::id<1> i) { b[i] = a[i]; });         // @second_link
    queue().parallel_for(count - 1, [=](sycl::id<1> i) { a[i] = b[i + 1]; }); // @shifted_link
    queue().wait();
  }
}

void awaited_chain() {
  float* a = zeros<float>();
  for (int step = 0; step < steps; ++step) {
    queue().parallel_for(count, [=](sycl::id<1> i) { a[i] += 1; }).wait(); // @awaited_link
    queue().parallel_for(count, [=](sycl::id<1> i) { a[i] *= 2; });
  }
}

struct Triad {
  float *a, *b, *c;
  void operator()(sycl::id<1> i) const { c[i] = a[i] + 0.5f * b[i]; }
};

void triad() {
  repeat(sycl::range<1>(count), Triad{zeros<float>(), zeros<float>(), zeros<float>()});
}

void stencil() {
  const float* in = zeros<float>();
  float* out = zeros<float>();
  repeat(sycl::range<2>(side - 2, side - 2), [=](sycl::id<2> at) {
    const std::size_t i = (at[0] + 1) * side + at[1] + 1;
    out[i] = in[i - side] + in[i - 1] + in[i] + in[i + 1] + in[i + side];
  });
}

void tiled_product() {
  constexpr std::size_t size = 256, tile = 16;
  const float *a = zeros<float>(size * size), *b = zeros<float>(size * size);
  float* c = zeros<float>(size * size);
  queue().submit([&](sycl::handler& group) {
    sycl::local_accessor<float, 2> left({tile, tile}, group), right({tile, tile}, group);
    group.parallel_for(sycl::nd_range<2>({size, size}, {tile, tile}), [=](sycl::nd_item<2> item) {
      const std::size_t row = item.get_global_id(0), column = item.get_global_id(1);
      const std::size_t y = item.get_local_id(0), x = item.get_local_id(1);
      float sum = 0;
      for (std::size_t start = 0; start < size; start += tile) {
        left[y][x] = a[row * size + start + x];
        right[y][x] = b[(start + y) * size + column];
        sycl::group_barrier(item.get_group());
        for (std::size_t k = 0; k < tile; ++k) sum += left[y][k] * right[k][x];
        sycl::group_barrier(item.get_group());
      }
      c[row * size + column] = sum;
    });
  });
}

void grid_stride() {
  float* data = zeros<float>();
  repeat(sycl::nd_range<1>(count / 100 / 256 * 256, 256), [=](sycl::nd_item<1> item) {
    for (std::size_t i = item.get_global_id(0); i < count; i += item.get_global_range(0))
      data[i] += 1;
  });
}

struct Particle {
  float x, y, z, mass, velocity[3], charge;
};

void one_field() {
  auto* particles = zeros<Particle>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    particles[i].mass *= 0.5f; // @one_field
  });
}

void all_fields() {
  auto* points = zeros<sycl::float2>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) { points[i] *= 0.5f; });
}

void transpose() {
  const float* in = zeros<float>();
  float* out = zeros<float>();
  repeat(sycl::range<2>(side, side), [=](sycl::id<2> at) {
    const float value = in[at[0] * side + at[1]];
    out[at[1] * side + at[0]] = value; // @transpose
  });
}

void divisions() {
  auto* data = zeros<std::uint64_t>();
  const int rounds = queue().get_device().is_gpu() ? 2000 : 40;
  repeat(sycl::range<1>(count / 4), [=](sycl::id<1> i) {
    std::uint64_t value = data[i];
    for (int round = 0; round < rounds; ++round) value = ~value / (value | 3); // @divisions
    data[i] = value;
  });
}

void columns_first() {
  float* data = zeros<float>();
  repeat(sycl::range<2>(side, side), [=](sycl::id<2> at) {
    data[at[1] * side + at[0]] += 1; // @columns_first
  });
}

void far_apart() {
  float* data = zeros<float>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    data[i % side * side + i / side] += 1; // @far_apart
  });
}

void unsigned_index() {
  float* data = zeros<float>();
  const unsigned* shift = zeros<unsigned>(1);
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    data[unsigned(i) + *shift] += 1; // @unsigned_index
  });
}

float fetch(const float* table, unsigned index) {
  return table[index]; // @gather
}

void look_up(std::size_t entries) {
  const float* table = zeros<float>(entries);
  auto* indices = zeros<unsigned>();
  float* out = zeros<float>();
  queue().parallel_for(count, [=](sycl::id<1> i) { indices[i] = i * 2654435761U % entries; });
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    out[i] = fetch(table, indices[i]); // @gather_caller
  });
}

void loaded_offset() {
  const int* offset = zeros<int>(1);
  float* data = zeros<float>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) { data[*offset + i] += 1; });
}

template <typename Real, typename Data> void polynomial() {
  Data* data = zeros<Data>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    Data x = data[i];
    for (int round = 0; round < 40; ++round) x = x * Real(0.3) + Real(0.1); // @doubles
    data[i] = x;
  });
}

/// Our own code for it computes in doubles.
void float_power() {
  float* data = zeros<float>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) { data[i] = sycl::pow(data[i], 1.25f); });
}

void wide_sum() {
  const float* in = zeros<float>();
  repeat(sycl::range<1>(count), sycl::reduction(zeros<double>(1), sycl::plus<>()),
         [=](sycl::id<1> i, auto& sum) { sum += double(in[i]); });
}

void one_counter() {
  int *next = zeros<int>(1), *out = zeros<int>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    out[i] = Counter(*next).fetch_add(1); // @one_counter
  });
}

void own_counters() {
  int* counters = zeros<int>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) { Counter(counters[i]).fetch_add(1); });
}

void counter_of_groups() {
  const int* in = zeros<int>();
  int* total = zeros<int>(1);
  repeat(sycl::nd_range<1>(count, 64), [=](sycl::nd_item<1> item) {
    const int sum = reduce_over_group(item.get_group(), in[item.get_global_id(0)], sycl::plus<>());
    if (item.get_group().leader()) Counter(*total).fetch_add(sum);
  });
}

void spin() {
  int* values = zeros<int>();
  repeat(sycl::range<1>(count), [=](sycl::id<1> i) {
    int seen = 0;
    while (!Counter(values[i]).compare_exchange_weak(seen, seen * 3 + 1)) { // @spin
    }
  });
}

void one_task() {
  float* data = zeros<float>();
  queue().single_task([=] { // @one_task
    for (std::size_t i = 1; i < count; ++i) data[i] = data[i - 1] * 0.5f + 1;
  });
}

template <int Values> void recurrence() {
  constexpr std::size_t items = 1 << 14;
  float* data = zeros<float>(Values * items);
  const auto kernel = [=](sycl::id<1> i) { // @spills
    float values[Values];
#pragma unroll
    for (int k = 0; k < Values; ++k) values[k] = data[k * items + i];
#pragma unroll 1
    for (int round = 0; round < 50; ++round) {
#pragma unroll
      for (int k = 0; k < Values; ++k) values[k] = values[k] * values[(k + 7) % Values] + 1;
    }
#pragma unroll
    for (int k = 0; k < Values; ++k) data[k * items + i] = values[k];
  };
  repeat(sycl::range<1>(items), kernel);
}

void tiny(int launches, bool awaited) {
  int* data = zeros<int>(16);
  for (int launch = 0; launch < launches; ++launch) {
    queue().parallel_for(16, [=](sycl::id<1> i) { ++data[i]; }); // @tiny
    if (awaited) queue().wait();
  }
}

/// The host's array is not aligned, so even a CPU works on a copy.
void with_buffer(bool anew) {
  std::vector<float> host(count + 1);
  float* const start = host.data() + 1;
  for (int made = 0; made < (anew ? steps : 1); ++made) {
    sycl::buffer<float> buffer(start, count);
    for (int step = 0; step < (anew ? 2 : steps); ++step)
      queue().submit([&](sycl::handler& group) {
        sycl::accessor data(buffer, group);
        group.parallel_for(count, [=](sycl::id<1> i) { data[i] += 1; }); // @buffer
      });
  }
}

/// The host looks at one element after each step.
void with_probe(bool copies) {
  sycl::buffer<float> field(count);
  float seen = 0;
  for (int step = 0; step < steps; ++step) {
    queue().submit([&](sycl::handler& group) {
      sycl::accessor data(field, group);
      group.parallel_for(count, [=](sycl::id<1> i) { data[i] += step; });
    });
    if (copies) {
      queue().submit([&](sycl::handler& group) {
        group.copy(sycl::accessor(field, group, 1, sycl::read_only), &seen);
      });
    } else if (step % 2 == 0) {
      seen = sycl::host_accessor(field, sycl::read_only)[0]; // @reader
    } else {
      seen = field.get_host_access()[0]; // @writer
    }
  }
}

void with_copies(bool same_data) {
  const std::vector<float> host(steps * count);
  float* data = zeros<float>();
  for (int step = 0; step < steps; ++step) {
    queue().copy(&host[same_data ? 0 : step * count], data, count);
    queue().parallel_for(count, [=](sycl::id<1> i) { data[i] += 1; }).wait(); // @copies
  }
}

void with_host(sycl::usm::alloc kind, std::size_t touched) {
  auto* data = sycl::malloc<float>(count, queue(), kind);
  std::fill_n(data, count, 0);
  for (int step = 0; step < steps; ++step) {
    queue().parallel_for(count, [=](sycl::id<1> i) { data[i] += 1; }).wait(); // @host
    for (std::size_t i = 0; i < touched; ++i) data[i] *= 0.5f;
  }
}

void echo() {
  triad();
  for (int character = 0; (character = std::getchar()) != EOF;) std::putchar(character);
  std::fputs("from the program\n", stderr);
  std::exit(7);
}

void crash_in_kernel() {
  triad();
  int* nowhere = nullptr;
  queue().single_task<class Crash>([=] { *nowhere = 1; }).wait();
}

void wait_for_signal() {
  triad();
  std::puts("ready");
  std::fflush(stdout);
  pause();
}

void fork_first() {
  const pid_t child = fork();
  triad();
  if (child > 0) waitpid(child, nullptr, 0);
}

/// The program's own profile must be as it is without the tool.
void profile() {
  namespace info = sycl::info::event_profiling;
  sycl::queue profiled{sycl::property::queue::enable_profiling()};
  const Triad kernel{zeros<float>(), zeros<float>(), zeros<float>()};
  queue().wait();
  const sycl::event done = profiled.parallel_for(count, kernel);
  std::printf("%llu\n",
              static_cast<unsigned long long>(done.get_profiling_info<info::command_end>() -
                                              done.get_profiling_info<info::command_start>()));
}

template <char... Characters> class Tag;

void markup() {
  auto* particles = zeros<Particle>();
  queue().parallel_for<Tag<'<'>>(count, [=](sycl::id<1> i) {
    particles[i].x += 1; // </code><script>document.title='run'</script><img src=x> &amp; "é"
  });
}

} // namespace

int main(int argc, char** argv) {
  using Kind = sycl::usm::alloc;
  const int launches = argc > 2 ? std::stoi(argv[2]) : 1000;
#define CASE(name)                                                                                 \
  {                                                                                                \
    #name, name                                                                                    \
  }
  const std::map<std::string, std::function<void()>> cases = {
      CASE(triad),
      CASE(stencil),
      CASE(tiled_product),
      CASE(grid_stride),
      CASE(one_field),
      CASE(all_fields),
      CASE(transpose),
      CASE(divisions),
      CASE(columns_first),
      CASE(far_apart),
      CASE(unsigned_index),
      CASE(loaded_offset),
      CASE(wide_sum),
      CASE(float_power),
      CASE(one_counter),
      CASE(own_counters),
      CASE(counter_of_groups),
      CASE(spin),
      CASE(one_task),
      CASE(chain),
      CASE(awaited_chain),
      CASE(echo),
      CASE(crash_in_kernel),
      CASE(wait_for_signal),
      CASE(fork_first),
      CASE(profile),
      CASE(markup),
      {"large_table", [] { look_up(16 * count); }},
      {"small_table", [] { look_up(256); }},
      {"double_constants", polynomial<double, float>},
      {"float_constants", polynomial<float, float>},
      {"double_data", polynomial<double, double>},
      {"many_values", [] { queue().get_device().is_gpu() ? recurrence<320>() : recurrence<64>(); }},
      {"few_values", recurrence<4>},
      {"tiny_awaited", [=] { tiny(launches, true); }},
      {"tiny_queued", [=] { tiny(launches, false); }},
      {"buffer_each_step", [] { with_buffer(true); }},
      {"buffer_once", [] { with_buffer(false); }},
      {"probe_by_accessor", [] { with_probe(false); }},
      {"probe_by_copy", [] { with_probe(true); }},
      {"same_copies", [] { with_copies(true); }},
      {"new_copies", [] { with_copies(false); }},
      {"shared_swept", [] { with_host(Kind::shared, count); }},
      {"shared_untouched", [] { with_host(Kind::shared, 0); }},
      {"host_memory", [] { with_host(Kind::host, 0); }},
      {"killed", [] { triad(), std::raise(SIGKILL); }},
      {"nothing", [] {}}};
  cases.at(argc > 1 ? argv[1] : "nothing")();
  queue().wait();
}
