// A function that makes its own queue or buffers, and host tasks between kernels.
#include "pair.hpp"

namespace {

constexpr std::size_t count = 1 << 20;

// Nothing says that the output's earlier contents are not needed.
void add_one(sycl::queue& queue, std::vector<float>& in, std::vector<float>& out) {
  sycl::buffer x(in.data(), sycl::range(count)), y(out.data(), sycl::range(count));
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor from(x, group, sycl::read_only);
    const sycl::accessor to(y, group, sycl::write_only);
    group.parallel_for(count, [=](sycl::id<1> i) { to[i] = from[i] + 1; });
  });
}

void new_queue(sycl::queue& queue) {
  std::vector<float> in(count, 1), plain(count), tuned(count);
  const auto with_new_queue = [&] {
    const sycl::device device = queue.get_device();
    sycl::queue fresh(sycl::context(device), device);
    add_one(fresh, in, plain);
  };
  measure_pair("new_queue", 21, with_new_queue, [&] { add_one(queue, in, tuned); });
  require(plain == tuned && plain.back() == 2, "new_queue");
}

// The tuned form keeps its memory on a GPU, and uses the program's own on a CPU.
void new_buffers(sycl::queue& queue) {
  std::vector<float> in(count, 1), plain(count), tuned(count);
  const bool copies = !queue.get_device().is_cpu();
  float* x = copies ? sycl::malloc_device<float>(count, queue) : in.data();
  float* y = copies ? sycl::malloc_device<float>(count, queue) : tuned.data();
  const auto with_usm = [&] {
    if (copies) queue.copy(in.data(), x, count);
    queue.parallel_for(count, [=](sycl::id<1> i) { y[i] = x[i] + 1; });
    if (copies) queue.copy(y, tuned.data(), count);
    queue.wait();
  };
  measure_pair("new_buffers", 21, [&] { add_one(queue, in, plain); }, with_usm);
  require(plain == tuned && plain.back() == 2, "new_buffers");
  if (copies)
    for (float* array : {x, y}) sycl::free(array, queue);
}

void host_tasks(sycl::queue& queue) {
  int* steps = sycl::malloc_host<int>(1, queue);
  *steps = 0;
  const auto with_tasks = [&] {
    for (int i = 0; i < 1000; ++i) {
      queue.single_task([=] { ++*steps; });
      queue.submit([&](sycl::handler& group) { group.host_task([=] { ++*steps; }); });
    }
    queue.wait();
  };
  measure_pair("1000_host_tasks", 15, with_tasks, [&] {
    for (int i = 0; i < 1000; ++i) {
      queue.single_task([=] { ++*steps; }).wait();
      ++*steps;
    }
  });
  require(*steps == 16 * 4000, "1000_host_tasks");
  sycl::free(steps, queue);
}

} // namespace

int main() {
  sycl::queue queue{sycl::property::queue::in_order()};
  new_queue(queue);
  new_buffers(queue);
  host_tasks(queue);
}
