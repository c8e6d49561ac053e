// Array of structs against struct of arrays: count the occupied cells of a map. Between counts a
// kernel changes some cells, so every count has a new answer.
// Usage: cells [count=16777216] [shared allocations too=1]
#include "measure.hpp"
#include <sycl/sycl.hpp>

constexpr int repeats = 101;

struct Cell {
  float height, variance, normal[3], cost;
  std::uint32_t age;
  bool occupied;
};

// `bind` turns a handler into a function index -> bool&.
template <typename Bind>
void run(sycl::queue& queue, const char* name, std::size_t count, Bind bind) {
  queue.submit([&](sycl::handler& group) {
    const auto occupied = bind(group);
    group.parallel_for(sycl::range<1>(count),
                       [=](sycl::id<1> i) { occupied(i[0]) = noise(i[0]) < 0.3f; });
  });
  int* total = sycl::malloc_device<int>(1, queue);
  const std::size_t changed = std::min<std::size_t>(1000, count / (repeats + 1));
  std::vector<int> counted;
  measure(name, repeats, [&] {
    const std::size_t first = counted.size() * changed;
    queue.submit([&](sycl::handler& group) {
      const auto occupied = bind(group);
      group.parallel_for(sycl::range<1>(changed),
                         [=](sycl::id<1> i) { occupied(first + i[0]) = true; });
    });
    queue.memset(total, 0, sizeof(int));
    queue.submit([&](sycl::handler& group) {
      const auto occupied = bind(group);
      group.parallel_for(sycl::range<1>(count), sycl::reduction(total, sycl::plus<int>()),
                         [=](sycl::id<1> i, auto& sum) { sum += occupied(i[0]) ? 1 : 0; });
    });
    queue.memcpy(&counted.emplace_back(), total, sizeof(int)).wait();
  });
  sycl::free(total, queue);

  int expected = 0;
  for (std::size_t i = 0; i < count; ++i) expected += noise(i) < 0.3f;
  for (std::size_t round = 0; round < counted.size(); ++round) {
    for (std::size_t i = round * changed; i < (round + 1) * changed; ++i)
      expected += noise(i) >= 0.3f;
    require(counted[round] == expected, name);
  }
}

void run_usm(sycl::queue& queue, const char* name, std::size_t count, sycl::usm::alloc kind) {
  Cell* cells = sycl::malloc<Cell>(count, queue, kind);
  run(queue, name, count,
      [=](sycl::handler&) { return [=](std::size_t i) -> bool& { return cells[i].occupied; }; });
  sycl::free(cells, queue);
}

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, std::size_t{1} << 24);
  sycl::queue queue{sycl::property::queue::in_order()};

  bool* flags = sycl::malloc_device<bool>(count, queue);
  run(queue, "cells.arrays", count,
      [=](sycl::handler&) { return [=](std::size_t i) -> bool& { return flags[i]; }; });
  sycl::free(flags, queue);

  sycl::buffer<Cell> map(count);
  run(queue, "cells.structs_buffer", count, [&](sycl::handler& group) {
    sycl::accessor cells(map, group);
    return [=](std::size_t i) -> bool& { return cells[i].occupied; };
  });
  run_usm(queue, "cells.structs_device", count, sycl::usm::alloc::device);
  if (argument(argc, argv, 2, 1))
    run_usm(queue, "cells.structs_shared", count, sycl::usm::alloc::shared);
}
