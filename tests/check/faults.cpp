// Each case is a mistake, or something unusual that is none. A case's comments say what
// `cliffless check` must print: `FAULT: text` is a report for that line that begins so, and
// `ALSO: text` is in the same report. `CPU ONLY` leaves a case out on other devices.
#include <sycl/sycl.hpp>

#include <array>
#include <cstring>
#include <map>
#include <string>
#include <vector>

// The compiler would otherwise refuse the kernel that captures one.
template <> struct sycl::is_device_copyable<sycl::host_accessor<int>> : std::true_type {};

namespace {

using sycl::access_mode;
using sycl::handler;
using sycl::id;
using sycl::nd_item;
using sycl::nd_range;
using sycl::queue;
using sycl::range;

using Atomic = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
using Cases = std::map<std::string, void (*)(queue&)>;

constexpr int n = 100;

Cases& cases() {
  static Cases all;
  return all;
}

#define CASE(name)                                                                                 \
  void name(queue& q);                                                                             \
  [[maybe_unused]] const bool has_##name = cases().emplace(#name, name).second;                    \
  void name(queue& q)

int* zeros(queue& q, std::size_t count = n) {
  int* data = sycl::malloc_shared<int>(count, q);
  std::fill_n(data, count, 0);
  return data;
}

void require(bool condition) {
  if (!condition) std::exit(70);
}

// USM

CASE(write_past_the_end) {
  int* data = sycl::malloc_device<int>(n, q);
  q.parallel_for<class Overrun>(n + 3, [=](id<1> i) {
    // ALSO: in kernel Overrun (faults.cpp:
    // ALSO: by work-item 100, the first of 3 in this launch
    // ALSO: 4 bytes at offset 400 of USM allocation 1 (malloc_device, 400 bytes at 0x
    data[i] = 1; // FAULT: out-of-bounds write
  });
}

int left_of(const int* data, int i) {
  // ALSO: called from faults.cpp:
  // ALSO: by work-item {2, 0}
  // ALSO: at offset -4 of
  return data[i - 1]; // FAULT: out-of-bounds read
}

CASE(read_before_the_start_in_a_helper_is_reported_once) {
  int *in = zeros(q), *out = zeros(q);
  for (int step = 0; step < 3; ++step)
    q.parallel_for(range(3, 5), [=](id<2> i) {
      if (i[0] == 2) out[i[1]] = 100 / (1 + left_of(in, i[1]));
    });
}

CASE(overrun_into_another_allocation_is_not_carried_out) {
  int *first = zeros(q), *second = zeros(q);
  const auto distance = (std::intptr_t(second) - std::intptr_t(first)) / 4;
  q.single_task([=] {
     // ALSO: USM allocation 1 (malloc_shared
     first[distance] = 1; // FAULT: out-of-bounds write
   }).wait();
  require(*second == 0);
}

CASE(shifted_pointer_may_lie_in_another_allocation_but_not_overrun) {
  int *slab = zeros(q), *other = zeros(q);
  const auto first = (std::intptr_t(slab) - std::intptr_t(other + 2)) / 4;
  q.single_task([=, global = slab - first] {
     global[first] = 1;
     global[first - 1] = 1; // FAULT: out-of-bounds write
   }).wait();
  require(*slab == 1);
}

CASE(access_that_only_ends_outside) {
  char* data = sycl::malloc_host<char>(10, q);
  q.single_task([=] {
    *reinterpret_cast<int*>(data + 8) = 0; // FAULT: out-of-bounds write
  });
}

CASE(pointer_that_walks_or_is_chosen) {
  int *small = zeros(q, 10), *large = zeros(q);
  q.parallel_for(2, [=](id<1> i) {
    // ALSO: by work-item 1
    for (int *at = i == 0 ? large : small, left = 11; left > 0; --left)
      *at++ = left; // FAULT: out-of-bounds write
  });
}

CASE(pointer_from_memory) {
  int** rows = sycl::malloc_shared<int*>(2, q);
  rows[0] = zeros(q);
  rows[1] = zeros(q, 10);
  q.parallel_for(range(2, 11), [=](id<2> i) {
    // ALSO: by work-item {1, 10}
    // ALSO: USM allocation 3 (malloc_shared, 40 bytes
    rows[i[0]][i[1]] = 1; // FAULT: out-of-bounds write
  });
}

CASE(atomics_copies_and_math) {
  int *data = zeros(q), *other = zeros(q);
  q.parallel_for(5, [=](int i) {
    int* end = data + n;
    if (i == 0) Atomic(*end).fetch_add(1);                    // FAULT: out-of-bounds atomic update
    if (i == 1) std::memcpy(data + 1, other, 4 * n);          // FAULT: out-of-bounds write
    if (i == 2) std::memcpy(data, other + i, 4 * n - i);      // FAULT: out-of-bounds read
    if (i == 3) std::memset(data, 0, 4 * n + i);              // FAULT: out-of-bounds write
    if (i == 4) data[0] = int(std::frexp(float(*data), end)); // FAULT: out-of-bounds write
    std::memcpy(end + 1, other, i / 5);
  });
}

CASE(use_after_free_even_after_a_new_allocation) {
  int* stale = sycl::malloc_device<int>(n, q);
  sycl::free(stale, q);
  int* fresh = sycl::malloc_device<int>(n, q);
  q.parallel_for(n, [=](id<1> i) {
    // ALSO: USM allocation 1 (malloc_device, 400 bytes
    fresh[i] = stale[i]; // FAULT: use after free: read
  });
}

CASE(freed_pointer_in_a_struct_in_memory) {
  struct Node {
    int* values;
  };
  Node* node = sycl::malloc_shared<Node>(1, q);
  node->values = zeros(q);
  sycl::free(node->values, q);
  q.single_task([=] {
    node->values[3] = 1; // FAULT: use after free: write
  });
}

CASE(reduction_into_freed_memory) {
  int* sum = zeros(q, 1);
  sycl::free(sum, q);
  const auto count = [](id<1>, auto& total) { total += 1; }; // FAULT: use after free
  q.parallel_for(range(n), sycl::reduction(sum, sycl::plus<>()), count);
}

CASE(fill_of_freed_memory_by_the_queue) {
  int* data = zeros(q);
  sycl::free(data, q);
  q.fill(data, 0, n).wait(); // FAULT WITHOUT LINE: use after free: fill
}

CASE(kernel_that_waits_for_the_host) { // CPU ONLY
  using Flag = sycl::atomic_ref<int, sycl::memory_order::seq_cst, sycl::memory_scope::system>;
  int* flag = zeros(q, 1);
  q.single_task([=] {
    while (Flag(*flag) == 0) continue;
    flag[1] = 1; // FAULT: out-of-bounds write
  });
  Flag{* flag} = 1;
}

// Host pointers

int global_array[n];

CASE(host_pointers_of_each_kind) {
  int on_stack[n] = {};
  std::vector<int> on_heap(n);
  int *stack = on_stack, *heap = on_heap.data(), *global = global_array, *null = nullptr;
  q.single_task([=] {
     // ALSO: on the host's stack
     stack[0] = 1; // FAULT: write through a host pointer
     // ALSO: on the host's heap
     heap[0] = 1; // FAULT: write through a host pointer
     // ALSO: global and static variables
     global[0] = 1; // FAULT: write through a host pointer
     null[2] = 1;   // FAULT: write through a null pointer
   }).wait();
}

struct Solver {
  void run(queue& q) const {
    q.parallel_for(n, [this](id<1> i) {
       // ALSO: captures `this`
       data[i] = 1; // FAULT: read through a host pointer
     }).wait();
  }

  int* data;
};

CASE(captured_this) { Solver{zeros(q)}.run(q); }

CASE(pointer_to_the_memory_under_a_buffer) {
  std::vector<int> values(n);
  sycl::buffer in(values);
  const int* raw = values.data();
  int* out = zeros(q);
  q.submit([&](handler& h) {
    const sycl::accessor proper(in, h, sycl::read_only);
    h.parallel_for(n, [=](id<1> i) {
      out[i] = proper[i];
      out[i] += raw[i]; // FAULT: read through a host pointer
    });
  });
}

// Accessors

CASE(ranged_accessor_within_its_buffer) {
  sycl::buffer<int> buffer(n);
  q.submit([&](handler& h) {
    const sycl::accessor part(buffer, h, range(10), id(20));
    h.single_task([=] {
      part[9] = part.get_multi_ptr<sycl::access::decorated::no>()[20] = 1;
      // ALSO: element 10 of 10
      // ALSO: starts at offset 80 of a buffer of 400 bytes
      part[10] = 1; // FAULT: out-of-bounds write
      // ALSO: element -1 of 10
      part.get_multi_ptr<sycl::access::decorated::no>()[19] = 1; // FAULT: out-of-bounds write
    });
  });
}

CASE(row_of_an_accessor_overruns_into_the_next) {
  sycl::buffer<int, 2> buffer({4, 8});
  q.submit([&](handler& h) {
    const sycl::accessor grid(buffer, h);
    h.parallel_for(range(2, 8), [=](id<2> i) {
      // ALSO: element {0, 8} of an accessor of range {4, 8}
      grid[i[0]][i[1] + 1] = 1; // FAULT: out-of-bounds write
      grid[i + id(0, 1)] = 1;   // FAULT: out-of-bounds write
    });
  });
}

CASE(sub_buffer_within_its_parent) {
  sycl::buffer<int> parent(n);
  sycl::buffer<int> child(parent, id(32), range(32));
  q.submit([&](handler& h) {
    const sycl::accessor part(child, h);
    h.parallel_for(33, [=](id<1> i) {
      part[i] = 1; // FAULT: out-of-bounds write
    });
  });
}

CASE(host_accessor_in_a_kernel) {
  sycl::buffer<int> buffer(n);
  const sycl::host_accessor wrong(buffer);
  q.single_task([=] {
     wrong[0] = 1; // FAULT: write through an accessor that is not this command group's
   }).wait();
}

// Local and private memory

CASE(local_array_overruns_into_the_next) {
  int* out = zeros(q, 128);
  q.submit([&](handler& h) {
    const sycl::local_accessor<int> first(64, h), second(64, h);
    h.parallel_for(nd_range<1>(128, 64), [=](nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      first[i] = second[i] = 1;
      sycl::group_barrier(item.get_group());
      // ALSO: by work-item 63 (local id 63 in work-group 0), the first of 2
      // ALSO: local memory array of 256 bytes
      const int next = first[i + 1]; // FAULT: out-of-bounds read
      out[item.get_global_id(0)] =
          sycl::reduce_over_group(item.get_group(), 7 / next, sycl::plus<>());
    });
  });
}

CASE(variable_in_local_memory) {
  q.parallel_for(nd_range<1>(16, 16), [=](nd_item<1> item) {
    auto& table = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[15]>(item.get_group());
    table[item.get_local_id(0)] = 1; // FAULT: out-of-bounds write
  });
}

CASE(private_array) {
  int* out = zeros(q);
  q.parallel_for(5, [=](id<1> i) {
    int own[4] = {};
    own[i] = 1; // FAULT: out-of-bounds write
    out[i] = own[out[i]];
  });
}

// Barriers

CASE(barrier_under_a_condition) { // CPU ONLY
  q.parallel_for(nd_range<1>(128, 64), [=](nd_item<1> item) {
    if (item.get_global_id(0) >= 100) return;
    // ALSO: 36 of the 64 work-items
    // ALSO: in work-group 1
    sycl::group_barrier(item.get_group()); // FAULT: a barrier that only some work-items reach
  });
}

CASE(barrier_in_loops_of_different_lengths_with_sub_groups) { // CPU ONLY
  int* out = zeros(q);
  q.parallel_for(nd_range<1>(32, 32), [=](nd_item<1> item) {
    const int i = item.get_local_id(0);
    out[i] = sycl::reduce_over_group(item.get_sub_group(), i, sycl::plus<>());
    for (int round = 0; round < 2 + i % 2; ++round)
      item.barrier(); // FAULT: a barrier that only some work-items reach
  });
}

CASE(sub_group_barrier_under_a_condition) { // CPU ONLY
  q.parallel_for(nd_range<1>(64, 64), [=](nd_item<1> item) {
    if (item.get_local_id(0) < 40)
      sycl::group_barrier(item.get_sub_group()); // FAULT: a sub-group barrier or function
  });
}

// No mistakes

CASE(pointers_that_are_off_their_array_but_used_within_it) {
  int* data = zeros(q);
  int *from_one = data - 1, *end = data + n, unused = 0;
  const int* never_read = &unused;
  q.parallel_for(n, [=](int i) {
     from_one[i + 1] += 1;
     end[i - n] += never_read != nullptr;
   }).wait();
  require(data[0] == 2 && data[n - 1] == 2);
}

CASE(pointers_of_every_origin_that_pass_through_memory) {
  static constexpr int constants[] = {1, 2};
  const std::array<int, 2> captured = {3, 4};
  int* out = zeros(q);
  std::vector<int> values = {5, 6};
  sycl::buffer buffer(values);
  q.submit([&](handler& h) {
     const sycl::accessor global(buffer, h, sycl::read_only);
     const sycl::local_accessor<int> local(2, h);
     h.parallel_for(nd_range<1>(1, 1), [=](nd_item<1>) {
       const int own[] = {7, 8};
       local[1] = 10;
       const int* ends[] = {constants + 2, captured.end(), global.end(), own + 2, local.end()};
       for (int i = out[1]; i < 5; ++i) out[0] += ends[i][-1];
     });
   }).wait();
  require(out[0] == 2 + 4 + 6 + 8 + 10);
}

CASE(end_of_a_row_and_a_rows_pointer) {
  sycl::buffer<int, 2> buffer({4, 8});
  q.submit([&](handler& h) {
    const sycl::accessor grid(buffer, h);
    h.single_task([=] {
      for (int* at = &grid[0][0]; at != &grid[3][8]; ++at) *at = 1;
      (&grid[1][8])[-1] = 2;
    });
  });
  require(sycl::host_accessor(buffer)[1][7] == 2);
}

CASE(memory_that_is_freed_while_its_kernel_is_held_back) {
  int* data = zeros(q);
  sycl::buffer<int> gate(1);
  const sycl::host_accessor closed(gate);
  q.submit([&](handler& h) {
    gate.get_access<access_mode::write>(h);
    h.single_task([=] { *data = 1; });
  });
  sycl::free(data, q);
}

} // namespace

int main(int argc, char** argv) {
  queue q;
  require(argc == 2);
  cases().at(argv[1])(q);
  q.wait();
}
