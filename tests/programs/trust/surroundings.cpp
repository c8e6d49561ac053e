// Programs in which other work, other threads or the system could hold the runtime up. The argument
// names one. It prints "ok", or hangs.
#include <sycl/sycl.hpp>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <future>
#include <map>
#include <string>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using Flag = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// More than a worker's first stack, of which the C library takes it.
[[gnu::used]] thread_local char per_thread[9 * mebibyte];

/// A kernel that runs until it is stopped.
class LongKernel {
public:
  explicit LongKernel(sycl::queue& queue, const std::vector<sycl::event>& after = {})
      : flag_(sycl::malloc_host<int>(1, queue)) {
    *flag_ = 0;
    event = queue.single_task(after, [flag = flag_] {
      while (Flag(*flag).load() == 0) {
      }
    });
  }
  void stop() const { Flag(*flag_).store(1); }

  sycl::event event;

private:
  int* flag_;
};

template <typename Task>
sycl::event after(sycl::queue& queue, const sycl::event& event, Task task) {
  return queue.submit([&](sycl::handler& group) {
    group.depends_on(event);
    group.host_task(task);
  });
}

bool computes(sycl::queue& queue, int* data) {
  int last = 0;
  const sycl::event kernel = queue.parallel_for(1000, [=](sycl::id<1> i) { data[i] = i; });
  after(queue, kernel, [&] { last = data[999]; }).wait();
  return last == 999;
}

std::size_t resident_bytes() {
  std::size_t size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

bool a_long_kernel_holds_up_no_free_and_no_independent_work() {
  sycl::queue queue;
  int *data = sycl::malloc_host<int>(1000, queue), *unused = sycl::malloc_device<int>(1, queue);
  // A driver may wait for running kernels before it loads another.
  computes(queue, data);
  const LongKernel busy(queue);
  sycl::free(unused, queue);
  const bool is_right = computes(queue, data);
  busy.stop();
  return is_right;
}

/// Two short kernels may be held back together, of which only the first needs the long one.
bool a_long_kernel_holds_up_nothing_by_way_of_fusion() {
  sycl::queue queue;
  int* data = sycl::malloc_device<int>(2, queue);
  const auto set = [&](int* cell, const std::vector<sycl::event>& dependencies) {
    return queue.single_task(dependencies, [=] { *cell = 1; });
  };
  for (int* cell : {data, data + 1}) set(cell, {}).wait();
  for (int round = 0; round < 10; ++round) {
    const LongKernel busy(queue);
    set(data, {busy.event});
    set(data + 1, {}).wait();
    busy.stop();
    queue.wait();
  }
  return true;
}

bool a_host_task_starts_when_its_own_kernel_ends() {
  sycl::queue queue;
  LongKernel(queue).stop();
  queue.wait();
  const LongKernel early(queue), late(queue, {early.event});
  const sycl::event last = after(queue, late.event, [] {});
  after(queue, early.event, [&] { late.stop(); });
  early.stop();
  last.wait();
  return true;
}

bool memory_is_freed_while_a_host_task_lives() {
  sycl::queue queue;
  std::promise<void> end;
  after(queue, {}, [ended = end.get_future().share()] { ended.wait(); });
  const std::size_t before = resident_bytes();
  for (std::size_t step = 0; step < 40; ++step) {
    char* scratch = sycl::malloc_host<char>(16 * mebibyte, queue);
    queue.memset(scratch, 1, 16 * mebibyte).wait();
    sycl::free(scratch, queue);
  }
  const bool is_flat = resident_bytes() < before + 200 * mebibyte;
  end.set_value();
  return is_flat;
}

/// The thread that compiles the kernel starts the task's thread, and a task's children inherit
/// this.
bool a_host_task_has_the_programs_signal_mask() {
  sycl::queue queue;
  int* is_blocked = sycl::malloc_host<int>(1, queue);
  after(queue, queue.single_task([=] { *is_blocked = 2; }), [=] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    *is_blocked = sigismember(&blocked, SIGTERM);
  }).wait();
  return *is_blocked == 0;
}

bool a_forked_child_runs_kernels_and_host_tasks() {
  sycl::queue queue;
  int* data = sycl::malloc_host<int>(1000, queue);
  if (!computes(queue, data)) return false;
  if (fork() == 0) {
    queue.single_task([=] { *data = 1; }).wait();
    std::exit(*data == 1 && computes(queue, data) ? 0 : 1);
  }
  int status = 1;
  wait(&status);
  return status == 0;
}

bool a_host_task_launches_on_memory_that_was_freed_after_it() {
  sycl::queue queue;
  constexpr std::size_t count = mebibyte;
  int* data = sycl::malloc_host<int>(count, queue);
  std::promise<void> go;
  const sycl::event task = after(queue, {}, [&queue, data, start = go.get_future().share()] {
    start.wait();
    queue.parallel_for(count, [=](sycl::id<1> i) { data[i] = 1; });
  });
  sycl::free(data, queue);
  go.set_value();
  task.wait();
  std::vector<int*> later(8);
  for (int*& memory : later) std::fill_n(memory = sycl::malloc_host<int>(count, queue), count, 2);
  queue.wait();
  return std::all_of(later.begin(), later.end(), [](const int* memory) { return *memory == 2; });
}

bool no_thread_of_the_runtime_takes_a_signal() {
  sycl::queue queue;
  int* data = sycl::malloc_host<int>(mebibyte, queue);
  queue.single_task([=] { *data = 1; }).wait();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  int taken = 0;
  return sigwait(&signals, &taken) == 0;
}

bool stacks_take_little_of_the_data_limit() {
  const rlimit limit{300 * mebibyte, 300 * mebibyte};
  setrlimit(RLIMIT_DATA, &limit);
  sycl::queue queue;
  return computes(queue, sycl::malloc_host<int>(1000, queue));
}

} // namespace

#define SCENARIO(name) {#name, name}

int main(int, char** arguments) try {
  const std::map<std::string, bool (*)()> scenarios{
      SCENARIO(a_long_kernel_holds_up_no_free_and_no_independent_work),
      SCENARIO(a_long_kernel_holds_up_nothing_by_way_of_fusion),
      SCENARIO(a_host_task_starts_when_its_own_kernel_ends),
      SCENARIO(memory_is_freed_while_a_host_task_lives),
      SCENARIO(a_host_task_has_the_programs_signal_mask),
      SCENARIO(a_forked_child_runs_kernels_and_host_tasks),
      SCENARIO(a_host_task_launches_on_memory_that_was_freed_after_it),
      SCENARIO(no_thread_of_the_runtime_takes_a_signal),
      SCENARIO(stacks_take_little_of_the_data_limit)};
  std::puts(scenarios.at(arguments[1])() ? "ok" : "wrong");
} catch (const std::exception& error) {
  std::puts(error.what());
}
