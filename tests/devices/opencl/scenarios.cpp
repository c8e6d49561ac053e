// Runs the scenario that its argument names, behind the strict loader.
#include <sycl/sycl.hpp>

#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)

namespace {

using std::size_t;

void check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::printf("FAILED at line %d: %s\n", line, condition);
  std::exit(1);
}

template <typename Work> bool throws(sycl::errc code, const std::string& words, const Work& work) {
  try {
    work();
  } catch (const sycl::exception& error) {
    std::puts(error.what());
    return error.code() == code && std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

bool is_card(const sycl::device& device) {
  return device.is_gpu() && device.get_info<sycl::info::device::name>() == "Strict card";
}

/// A machine may have other GPUs too.
sycl::queue card() {
  return sycl::queue{
      [](const sycl::device& device) { return is_card(device) ? 1 : -1; },
      [](const sycl::exception_list& errors) { std::rethrow_exception(*errors.begin()); },
      sycl::property::queue::in_order{}};
}

void runs_a_kernel(sycl::queue queue) {
  int* value = sycl::malloc_shared<int>(1, queue);
  queue.single_task([=] { *value = 7; }).wait();
  CHECK(*value == 7);
}

void default_queue() {
  CHECK(!is_card(sycl::queue().get_device()));
  runs_a_kernel(sycl::queue());
  runs_a_kernel(sycl::queue(sycl::cpu_selector_v));
}

void lazy_loading() {
  // A child process inherits the descriptor, so its line counts too.
  const std::string log = "/proc/self/fd/" + std::to_string(fileno(std::tmpfile()));
  setenv("STRICT_LOG", log.c_str(), 1);
  default_queue();
  CHECK(std::filesystem::is_empty(log));
  sycl::device::get_devices();
  CHECK(!std::filesystem::is_empty(log));
}

void list_devices() {
  CHECK(!sycl::device::get_devices().empty());
  for (const sycl::device& device : sycl::device::get_devices()) CHECK(!is_card(device));
  default_queue();
}

void gpu_selector() {
  const sycl::queue queue(sycl::gpu_selector_v);
  // A GPU that the default selector takes comes first.
  CHECK(is_card(queue.get_device()) != sycl::device().is_gpu());
  runs_a_kernel(queue);
  default_queue();
}

void gpu_setting() {
  CHECK(sycl::device().is_gpu());
  CHECK(is_card(sycl::device()) || sycl::device::get_devices().size() > 1);
  runs_a_kernel(sycl::queue());
}

/// A device's first kernel is compiled inside `submit` in any case.
sycl::queue used_card() {
  sycl::queue queue = card();
  runs_a_kernel(queue);
  return queue;
}

void double_arithmetic() {
  sycl::queue queue = used_card();
  CHECK(!queue.get_device().has(sycl::aspect::fp64));
  auto* x = sycl::malloc_shared<double>(1, queue);
  const std::string line = "scenarios.cpp:" + std::to_string(__LINE__ + 1);
  const auto kernel = [=] { *x = *x * 3; };
  CHECK(throws(sycl::errc::kernel_not_supported, line, [&] { queue.single_task(kernel); }));
  runs_a_kernel(queue);
}

void half_arithmetic() {
  sycl::queue queue = used_card();
  CHECK(!queue.get_device().has(sycl::aspect::fp16));
  auto* x = sycl::malloc_shared<sycl::half>(1, queue);
  CHECK(throws(sycl::errc::kernel_not_supported, "fp16",
               [&] { queue.single_task([=] { *x = *x * *x; }); }));
}

void variable_format() {
  sycl::queue queue = used_card();
  char* format = sycl::malloc_shared<char>(8, queue);
  CHECK(throws(sycl::errc::kernel_not_supported, "string literals", [&] {
    queue.single_task([=] { sycl::ext::oneapi::experimental::printf(format, 1); });
  }));
}

void double_moves() {
  struct Particle {
    double mass;
    sycl::double2 place;
    float charge;
  };
  sycl::queue queue = card();
  auto* p = sycl::malloc_shared<Particle>(128, queue);
  for (int i = 0; i < 64; ++i) p[i] = {i + 0.1, {i + 0.2, i + 0.3}, float(i)};
  const double given = 0.7;
  queue.parallel_for(64, [=](size_t i) {
    Particle copy = p[i];
    copy.charge *= 2;
    if (i % 3 == 0) copy.mass = i % 2 ? given : 2.5;
    p[64 + i] = copy;
  });
  queue.wait();
  CHECK(p[64].mass == 2.5 && p[67].mass == given && p[69].mass == 5.1);
  CHECK(p[69].place.y() == 5.3 && p[69].charge == 10);
  queue.fill(&p->mass, 0.3, 1).wait();
  CHECK(p->mass == 0.3);
}

void float_output() {
  sycl::queue queue = card();
  auto* x = sycl::malloc_shared<float>(1, queue);
  *x = 1.5F;
  queue.single_task([=] { sycl::ext::oneapi::experimental::printf("printf %.2f\n", *x); }).wait();
  queue.submit([&](sycl::handler& handler) {
    const sycl::stream out(1024, 256, handler);
    handler.single_task([=] { out << "stream " << *x << sycl::endl; });
  });
  queue.wait();
}

void wide_conversions() {
  sycl::queue queue = card();
  auto* number = sycl::malloc_shared<unsigned __int128>(1, queue);
  *number = (static_cast<unsigned __int128>(3) << 100) + 1;
  queue.single_task([=] { *number = static_cast<unsigned __int128>(float(*number) / 2); }).wait();
  CHECK(*number == static_cast<unsigned __int128>(3) << 99);
}

void inexact_output() {
  sycl::queue queue = used_card();
  int* number = sycl::malloc_shared<int>(1, queue);
  CHECK(throws(sycl::errc::kernel_not_supported, "fp64",
               [&] { queue.single_task([=] { std::printf("%f\n", double(*number)); }); }));
}

void float_math() {
  sycl::queue queue = card();
  auto* x = sycl::malloc_shared<float>(2, queue);
  x[0] = 0.75F;
  const auto sum = [](float v) {
    return sycl::sin(v) + sycl::pow(v, v) + sycl::erf(v) + sycl::tgamma(v) + sycl::cospi(v) +
           sycl::rootn(v, 3) + sycl::pown(v, 3) + sycl::exp10(v) + sycl::rsqrt(v) + std::log(v) +
           sycl::degrees(v) + sycl::length(sycl::float3(v)) + sycl::atan2pi(v, 2.F) +
           sycl::normalize(sycl::float2(v, 1)).x() + sycl::ldexp(v, 2) + sycl::fmod(v, 0.5F) +
           float(sycl::half(v) * sycl::half(v));
  };
  queue.single_task([=] { x[1] = sum(x[0]); }).wait();
  CHECK(std::abs(x[1] - sum(x[0])) < 1e-3F);
}

void groups() {
  sycl::queue queue = card();
  constexpr size_t count = 512;
  auto* out = sycl::malloc_shared<sycl::int4>(count, queue);
  for (const size_t size : {8, 40, 256}) {
    queue.parallel_for(sycl::nd_range<1>(2 * size, size), [=](sycl::nd_item<1> item) {
      const sycl::sub_group lanes = item.get_sub_group();
      out[item.get_global_id(0)] = {
          int(lanes.get_max_local_range()[0]), sycl::reduce_over_group(lanes, 1, sycl::plus<>()),
          sycl::exclusive_scan_over_group(item.get_group(), 1, sycl::plus<>()),
          sycl::group_broadcast(lanes, int(item.get_local_id(0)))};
    });
    queue.wait();
    for (size_t i = 0; i < 2 * size; ++i) {
      const int id = i % size, first = id / 16 * 16;
      CHECK(size < 16 || out[i].x() == 16);
      CHECK(out[i].y() == std::min<int>(16, size - first));
      CHECK(out[i].z() == id && out[i].w() == first);
    }
  }
  CHECK(throws(sycl::errc::nd_range, "256",
               [&] { queue.parallel_for(sycl::nd_range<1>(512, 512), [](sycl::nd_item<1>) {}); }));
  CHECK(throws(sycl::errc::kernel_not_supported, "32", [&] {
    queue.parallel_for(sycl::nd_range<1>(32, 32),
                       [](sycl::nd_item<1>) [[sycl::reqd_sub_group_size(32)]] {});
  }));
}

void reductions() {
  sycl::queue queue = card();
  auto* sum = sycl::malloc_shared<size_t>(1, queue);
  auto* most = sycl::malloc_shared<float>(1, queue);
  for (const size_t count : {1, 17, 100003}) {
    *sum = 0;
    *most = 0;
    queue.parallel_for(sycl::range(count), sycl::reduction(sum, sycl::plus<>()),
                       sycl::reduction(most, sycl::maximum<>()),
                       [](sycl::id<1> i, auto& total, auto& largest) {
                         total += i[0];
                         largest.combine(float(i[0]));
                       });
    queue.wait();
    CHECK(*sum == count * (count - 1) / 2 && *most == float(count - 1));
  }
  *sum = 0;
  queue.parallel_for(sycl::nd_range<2>({12, 60}, {6, 20}), sycl::reduction(sum, sycl::plus<>()),
                     [](sycl::nd_item<2>, auto& total) { total += 1; });
  queue.wait();
  CHECK(*sum == 720);
}

/// The last block repeats 24 rows of the one before. Only the loop's stores are staged.
void rewritten_rows() {
  sycl::queue queue = card();
  constexpr size_t rows = 1000, length = 128;
  int* out = sycl::malloc_shared<int>(rows * length, queue);
  int* in = sycl::malloc_shared<int>(rows * length, queue);
  std::fill_n(in, rows * length, 1);
  queue.parallel_for(rows, [=](size_t row) {
    out[row * length + row % length] = -1;
    int sum = 0;
    for (size_t i = row * length; i < (row + 1) * length; ++i) out[i] = sum += in[i];
  });
  queue.wait();
  for (size_t i = 0; i < rows * length; ++i) CHECK(out[i] == int(i % length + 1));
}

template <size_t count> void closure_of(sycl::queue queue) {
  int* out = sycl::malloc_shared<int>(2 * count, queue);
  std::array<int, count> table{};
  for (const size_t start : {size_t{0}, count}) {
    for (size_t i = 0; i < count; ++i) table[i] = start + i;
    queue.parallel_for(count, [=](size_t i) { out[start + i] = table[i]; });
  }
  queue.wait();
  for (size_t i = 0; i < 2 * count; ++i) CHECK(out[i] == int(i));
}

void large_closures() {
  closure_of<440>(card());
  closure_of<500>(card());
  closure_of<20000>(card());
}

void large_allocations() {
  using sycl::usm::alloc;
  sycl::queue queue = card();
  const size_t most = queue.get_device().get_info<sycl::info::device::max_mem_alloc_size>();
  for (const alloc kind : {alloc::device, alloc::shared, alloc::host}) {
    CHECK(!sycl::malloc((64 << 20) + 1, queue, kind));
    void* largest = sycl::malloc(most, queue, kind);
    CHECK(largest != nullptr);
    queue.memset(largest, 1, most).wait();
    sycl::free(largest, queue);
  }
  CHECK(throws(sycl::errc::memory_allocation, "in one allocation", [&] {
    sycl::buffer<char> buffer(65 << 20);
    queue.submit([&](sycl::handler& handler) {
      const sycl::accessor all(buffer, handler, sycl::write_only, sycl::no_init);
      handler.single_task([=] { all[0] = 1; });
    });
    queue.wait_and_throw();
  }));
  runs_a_kernel(queue);
}

void assertion() {
  sycl::queue queue = card();
  CHECK(throws(sycl::errc::runtime, "failed an assertion", [&] {
    queue.parallel_for(64, [](size_t i) { assert(i != 5); });
    queue.wait_and_throw();
  }));
}

/// They are constructed before the driver is loaded.
struct EarlyGlobals {
  ~EarlyGlobals() {
    if (!buffer) return;
    sycl::queue queue = card();
    queue.submit([&](sycl::handler& handler) {
      const sycl::accessor all(*buffer, handler);
      handler.single_task([=] { all[1] = all[0] + 1; });
    });
    buffer.reset();
    std::printf("%d %d\n", data[0], data[1]);
  }

  int data[2] = {};
  std::optional<sycl::buffer<int>> buffer;
} globals;

void early_globals() {
  globals.buffer.emplace(globals.data, sycl::range(2));
  card().submit([&](sycl::handler& handler) {
    const sycl::accessor all(*globals.buffer, handler);
    handler.single_task([=] { all[0] = 42; });
  });
}

} // namespace

int main(int, char** arguments) {
#define SCENARIO(name)                                                                             \
  {                                                                                                \
    #name, name                                                                                    \
  }
  const std::map<std::string, void (*)()> scenarios = {
      SCENARIO(lazy_loading),  SCENARIO(list_devices),      SCENARIO(gpu_selector),
      SCENARIO(gpu_setting),   SCENARIO(double_arithmetic), SCENARIO(double_moves),
      SCENARIO(float_output),  SCENARIO(float_math),        SCENARIO(groups),
      SCENARIO(reductions),    SCENARIO(large_closures),    SCENARIO(large_allocations),
      SCENARIO(assertion),     SCENARIO(wide_conversions),  SCENARIO(inexact_output),
      SCENARIO(early_globals), SCENARIO(half_arithmetic),   SCENARIO(variable_format),
      SCENARIO(rewritten_rows)};
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  scenarios.at(arguments[1])();
  std::puts("passed");
}
