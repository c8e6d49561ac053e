// One work-item fails, as the argument says. The CPU then ends the program, and a GPU reports an
// error. The tests know the lines.
#include <sycl/queue.hpp>

#include <array>
#include <cassert>
#include <string_view>

static int deep(int calls) { return calls <= 1 ? 1 : deep(calls - 1) % 7 + calls; }

int main(int, char** arguments) {
  const std::string_view way = arguments[1];
  sycl::queue queue;
  const auto run = [&](const auto& kernel) { queue.parallel_for(100, kernel).wait(); };
  try {
    if (way == "assertion") run([](sycl::id<1> i) { assert(i != 41); });
    if (way == "throw") run([](sycl::id<1> i) { return std::array<int, 99>().at(i); });
    if (way == "overflow") run([](sycl::id<1> i) { return deep(158 + int(i)); });
  } catch (const sycl::exception&) {
    return 0;
  }
  return 1;
}
