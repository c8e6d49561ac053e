// Narrow elements: the same bytes moved one u8, u16 or u32 per work-item.
// Usage: copy [rows=65536] [row bytes=512] [shared allocations=1]
#include "measure.hpp"
#include <sycl/sycl.hpp>

using Bytes = std::vector<std::uint8_t>;

template <typename T>
void run(sycl::queue& queue, const char* name, const Bytes& expected, std::uint8_t* from,
         std::uint8_t* to, std::size_t rows) {
  const std::size_t columns = expected.size() / rows / sizeof(T);
  const T* source = reinterpret_cast<const T*>(from);
  T* target = reinterpret_cast<T*>(to);
  queue.memset(to, 0, expected.size()).wait();
  measure(name, 41, [&] {
    queue
        .parallel_for(sycl::range<2>(rows, columns),
                      [=](sycl::id<2> at) {
                        const int row = at[0], column = at[1];
                        target[row * columns + column] = source[row * columns + column];
                      })
        .wait();
  });
  Bytes result(expected.size());
  queue.memcpy(result.data(), to, result.size()).wait();
  require(result == expected, name);
}

int main(int argc, char** argv) {
  const std::size_t rows = argument(argc, argv, 1, 65536);
  const std::size_t size = rows * argument(argc, argv, 2, 512);
  const auto kind =
      argument(argc, argv, 3, 1) ? sycl::usm::alloc::shared : sycl::usm::alloc::device;
  sycl::queue queue;
  Bytes expected(size);
  for (std::size_t i = 0; i < size; ++i) expected[i] = static_cast<std::uint8_t>(noise(i) * 256);
  auto* from = sycl::malloc<std::uint8_t>(size, queue, kind);
  auto* to = sycl::malloc<std::uint8_t>(size, queue, kind);
  queue.memcpy(from, expected.data(), size).wait();

  measure("copy.memcpy", 41, [&] { queue.memcpy(to, from, size).wait(); });
  run<std::uint32_t>(queue, "copy.u32", expected, from, to, rows);
  run<std::uint16_t>(queue, "copy.u16", expected, from, to, rows);
  run<std::uint8_t>(queue, "copy.u8", expected, from, to, rows);
  sycl::free(from, queue);
  sycl::free(to, queue);
}
