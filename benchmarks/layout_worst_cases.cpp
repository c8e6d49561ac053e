// Programs that are made to defeat the choice of layouts. Run it with and without
// CLIFFLESS_DISABLE=layout. Each row is the whole time of one new array of 32-byte structs, in ms.
// Usage: layout_worst_cases [count=4194304] [kernels=300] [row=all]
#include "cliffs/measure.hpp"
#include <string>
#include <sycl/sycl.hpp>

struct Record {
  std::uint32_t count, others[7];
};

class Array {
public:
  Array(sycl::queue& queue, std::size_t count, sycl::usm::alloc kind)
      : records(sycl::malloc<Record>(count, queue, kind)), queue_(queue), count_(count),
        copy_(sycl::malloc_host<Record>(count, queue)) {
    queue.memset(records, 0, count * sizeof(Record));
    download();
  }
  ~Array() {
    download();
    require(copy_[count_ / 2].count == launches_, "count");
    sycl::free(records, queue_);
    sycl::free(copy_, queue_);
  }

  void launch() {
    queue_.parallel_for(count_, [p = records](std::size_t i) { ++p[i].count; }).wait();
    ++launches_;
  }
  void download() { queue_.copy(records, copy_, count_).wait(); }
  void round_trip() {
    download();
    queue_.copy(copy_, records, count_).wait();
  }
  void peek() { require(records[count_ / 2].count == launches_, "peek"); }

  Record* const records;

private:
  sycl::queue& queue_;
  std::size_t count_;
  Record* copy_;
  std::uint32_t launches_ = 0;
};

int main(int argc, char** argv) {
  using sycl::usm::alloc;
  const std::size_t count = argument(argc, argv, 1, std::size_t{1} << 22);
  const std::size_t kernels = argument(argc, argv, 2, 300);
  const std::string chosen = argc > 3 ? argv[3] : "all";
  sycl::queue queue{sycl::property::queue::in_order()};
  Array(queue, count, alloc::device).launch();

  const auto row = [&](const char* name, alloc kind, std::size_t period, void (Array::*look)()) {
    if (chosen != "all" && chosen != name) return;
    Array array(queue, count, kind);
    std::printf("%-20s %10.2f\n", name, milliseconds([&] {
                  for (std::size_t kernel = 1; kernel <= kernels; ++kernel) {
                    array.launch();
                    if (kernel % period == 0 || kernel == kernels) (array.*look)();
                  }
                }));
  };
  row("copy_after_each", alloc::device, 1, &Array::download);
  row("copy_after_third", alloc::device, 3, &Array::download);
  row("there_and_back", alloc::device, 3, &Array::round_trip);
  row("peek_after_each", alloc::shared, 1, &Array::peek);
  row("peek_after_third", alloc::shared, 3, &Array::peek);
  row("copy_at_end", alloc::device, kernels, &Array::download);

  if (chosen != "all" && chosen != "one_launch") return 0;
  double total = 0;
  for (std::size_t kernel = 0; kernel < kernels / 10; ++kernel) {
    Array array(queue, count, alloc::device);
    total += milliseconds([&] { array.launch(); });
  }
  std::printf("%-20s %10.2f\n", "one_launch", total);
}
