// Programs that end, share or exhaust things in awkward ways. The argument names one. Each prints
// "ok" as the last thing that it does, or says what it was told.
#include <sycl/sycl.hpp>

#include <array>
#include <cstdio>
#include <future>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <sys/resource.h>

namespace {

using sycl::handler;
using sycl::id;
using sycl::queue;
using Scenarios = std::map<std::string, void (*)()>;

constexpr int n = 1000;
constexpr std::size_t mebibyte = std::size_t{1} << 20;

Scenarios& scenarios() {
  static Scenarios all;
  return all;
}

#define SCENARIO(name)                                                                             \
  void name();                                                                                     \
  [[maybe_unused]] const bool has_##name = scenarios().emplace(#name, name).second;                \
  void name()

void report(bool is_right) { std::puts(is_right ? "ok" : "wrong"); }

template <typename Work> void print_refusal(Work work) {
  try {
    work();
    std::puts("accepted");
  } catch (const sycl::exception& error) {
    std::printf("refused: %s\n", error.what());
  }
}

/// Each `Step` is a kernel of its own, and each work-item adds it.
template <int Step> sycl::event add(queue& q, int* data) {
  return q.parallel_for(n, [=](id<1> i) { data[i] += Step; });
}

int* zeros(queue& q) {
  int* data = sycl::malloc_shared<int>(n, q);
  q.fill(data, 0, n).wait();
  return data;
}

queue in_order_queue() { return queue(sycl::property::queue::in_order()); }

// The end of the program

/// It is made before the runtime starts, so it is destroyed after all that the runtime set up.
struct EarlyGlobal {
  ~EarlyGlobal() {
    if (!q) return;
    add<2>(*q, data).wait();
    q->submit([&](handler& h) {
      const sycl::accessor last(*buffer, h);
      h.single_task([=, data = data] { last[0] += data[n - 1]; });
    });
    buffer.reset();
    sycl::free(data, *q);
    report(value == 13);
  }

  std::optional<queue> q;
  int* data = nullptr;
  int value = 10;
  std::optional<sycl::buffer<int>> buffer;
} early_global;

SCENARIO(a_globals_destructor_compiles_kernels) {
  queue& q = early_global.q.emplace(in_order_queue());
  early_global.data = zeros(q);
  early_global.buffer.emplace(&early_global.value, 1);
  add<1>(q, early_global.data);
}

std::shared_ptr<int> early_owner;

SCENARIO(globals_own_a_queue_a_buffer_and_usm) {
  static queue q;
  static struct Result {
    ~Result() { report(value == 7); }
    int value = 0;
  } result;
  static sycl::buffer<int> buffer(&result.value, 1);
  early_owner.reset(zeros(q), [q = q](int* data) { sycl::free(data, q); });
  q.submit([](handler& h) {
    const sycl::accessor last(buffer, h);
    h.single_task([=, data = early_owner.get()] { last[0] = *data + 7; });
  });
}

/// Makes host tasks wait until the runtime's own work at exit has begun.
std::shared_future<void> start_of_exit() {
  static auto& promise = *new std::promise<void>;
  std::atexit([] { promise.set_value(); });
  return promise.get_future();
}

SCENARIO(a_host_task_compiles_the_first_kernel_during_exit) {
  static std::promise<void> exiting;
  queue q = in_order_queue();
  int* data = zeros(q);
  std::atexit([] { exiting.set_value(); });
  q.submit([&](handler& h) {
    h.host_task([=] {
      exiting.get_future().wait();
      queue own = in_order_queue();
      add<7>(own, data);
      own.submit([&](handler& last) { last.host_task([=] { report(data[0] == 7); }); });
    });
  });
}

SCENARIO(main_returns_with_work_pending) {
  queue q = in_order_queue();
  int* data = zeros(q);
  const std::shared_future<void> exiting = start_of_exit();
  add<1>(q, data);
  q.submit([&](handler& h) {
    h.host_task([=] {
      exiting.wait();
      queue other(q.get_context(), q.get_device());
      // A GPU's driver has lost its compiler by now.
      (other.get_backend() == sycl::backend::ext_cliffless_cpu ? add<3> : add<1>)(other, data)
          .wait();
    });
  });
  add<1>(q, data);
  const int sum = q.get_backend() == sycl::backend::ext_cliffless_cpu ? 5 : 3;
  q.submit([&](handler& h) { h.host_task([=] { report(data[n - 1] == sum); }); });
}

SCENARIO(buffered_output_is_flushed) {
  std::ios::sync_with_stdio(false);
  const queue q;
  std::cout << "ok\n";
}

SCENARIO(a_host_task_calls_exit) {
  queue q;
  q.submit([](handler& h) {
     h.host_task([] {
       report(true);
       std::exit(0);
     });
   }).wait();
}

// Threads

SCENARIO(submissions_go_on_while_a_host_task_blocks) {
  constexpr int launches = 10000; // More than any stream takes before it holds a submitter up.
  queue q;
  int *held = zeros(q), *free = zeros(q);
  std::promise<void> go;
  sycl::event last = q.submit([&](handler& h) { h.host_task([&] { go.get_future().wait(); }); });
  for (int i = 0; i < launches; ++i) last = q.single_task(last, [=] { ++*held; });
  add<1>(q, free).wait();
  const bool was_held = *held == 0;
  go.set_value();
  q.wait();
  report(was_held && *held == launches && *free == 1);
}

SCENARIO(many_threads_share_a_queue_from_the_first_launch) {
  constexpr int rounds = 20;
  queue q;
  sycl::buffer<int> total(1);
  sycl::host_accessor{total}[0] = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads)
    thread = std::thread([&] {
      for (int round = 0; round < rounds; ++round) {
        int* data = zeros(q);
        add<4>(q, data).wait();
        q.submit([&](handler& h) {
           const sycl::accessor sum(total, h);
           h.single_task([=] { sum[0] += data[n - 1]; });
         }).wait();
        q.submit([&](handler& h) {
          const sycl::accessor sum(total, h, sycl::read_write_host_task);
          h.host_task([=] { sum[0] += 1; });
        });
        sycl::free(data, q);
      }
    });
  for (std::thread& thread : threads) thread.join();
  report(sycl::host_accessor(total)[0] == 8 * rounds * 5);
}

SCENARIO(large_commands_pass_between_the_host_and_the_workers) {
  queue q = in_order_queue();
  std::vector<int> in(mebibyte), out(mebibyte);
  int* data = sycl::malloc_device<int>(mebibyte, q);
  bool is_right = true;
  for (int round = 0; round < 20; ++round) {
    std::fill(in.begin(), in.end(), round);
    q.copy(in.data(), data, mebibyte);
    q.parallel_for(mebibyte, [=](id<1> i) { data[i] += 1; });
    q.copy(data, out.data(), mebibyte);
    if (round % 2 == 0) q.submit([&](handler& h) { h.host_task([&] { out[0] = out.back(); }); });
    q.wait();
    is_right &= std::count(out.begin(), out.end(), round + 1) == mebibyte;
  }
  sycl::free(data, q);
  report(is_right);
}

// Exhaustion and faults

void check_still_usable(queue& q) {
  int* data = zeros(q);
  add<1>(q, data).wait();
  report(data[n - 1] == 1);
}

/// Takes all that there is, and then a buffer too.
void exhaust(queue& q, std::size_t block) {
  std::vector<void*> blocks;
  blocks.reserve(mebibyte);
  while (void* next = sycl::malloc_device(block, q)) blocks.push_back(next);
  print_refusal([&] {
    sycl::buffer<char> buffer{sycl::range(2 * block)};
    q.submit([&](handler& h) { h.fill(sycl::accessor(buffer, h), char{}); });
  });
  for (void* taken : blocks) sycl::free(taken, q);
  check_still_usable(q);
}

SCENARIO(memory_runs_out) {
  queue q;
  if (q.get_backend() == sycl::backend::ext_cliffless_cpu) {
    constexpr rlimit addresses{8192 * mebibyte, 8192 * mebibyte};
    setrlimit(RLIMIT_AS, &addresses);
  }
  exhaust(q, 1024 * mebibyte);
}

SCENARIO(a_kernel_faults_on_the_gpu) {
  queue q;
  int* data = zeros(q);
  print_refusal([&] { q.single_task<class Wild>([=] { data[std::size_t{1} << 40] = 1; }).wait(); });
}

template <std::size_t Bytes> struct Sum {
  void operator()() const { *out = values[*out]; }

  int* out;
  std::array<unsigned char, Bytes> values;
};

template <std::size_t Bytes> void launch_closure_of() {
  queue q;
  const auto kernel = std::make_unique<Sum<Bytes>>();
  kernel->out = zeros(q);
  *kernel->out = Bytes - 1;
  kernel->values.back() = 42;
  print_refusal([&] {
    q.single_task(*kernel).wait();
    report(*kernel->out == 42);
  });
}

SCENARIO(a_large_closure) { launch_closure_of<mebibyte>(); }
SCENARIO(a_closure_past_the_limit) { launch_closure_of<64 * mebibyte>(); }

SCENARIO(private_memory_past_the_limit) {
  queue q;
  int* data = zeros(q);
  // It is still compiling when the next one is submitted.
  add<9>(q, zeros(q));
  print_refusal([&] {
    q.parallel_for(n, [=](id<1> i) {
       char own[1024 * mebibyte];
       own[data[i]] = 1;
       data[i] = own[data[0]] > 0;
     }).wait();
  });
  check_still_usable(q);
}

SCENARIO(a_few_kernels) {
  queue q = in_order_queue();
  int* data = zeros(q);
  add<1>(q, data);
  add<2>(q, data);
  add<3>(q, data).wait();
  report(std::count(data, data + n, 6) == n);
  sycl::free(data, q);
}

} // namespace

int main(int argc, char** argv) try {
  for (int i = 1; i < argc; ++i) scenarios().at(argv[i])();
} catch (const sycl::exception& error) {
  std::printf("refused: %s\n", error.what());
  return 1;
}
