// Copies and fills of a cube's face, and fills with wide values, each beside a kernel that does the
// same.
// Usage: strided_copies [scale=1]
#include "pair.hpp"

namespace {

void faces(sycl::queue& queue) {
  constexpr std::size_t width = 192;
  const sycl::range<3> side(width, width, 1);
  const sycl::id<3> corner(0, 0, 5);
  sycl::buffer<float, 3> cube{sycl::range(width, width, width)}, face{side};
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor cells(cube, group, sycl::write_only, sycl::no_init);
    group.parallel_for(cube.get_range(),
                       [=](sycl::item<3> item) { cells[item] = item.get_linear_id() % 1000; });
  });
  const auto pack = [&] {
    return queue.submit([&](sycl::handler& group) {
      const sycl::accessor from(cube, group, sycl::read_only);
      const sycl::accessor to(face, group, sycl::write_only, sycl::no_init);
      group.parallel_for(side, [=](sycl::id<3> i) { to[i] = from[i + corner]; });
    });
  };
  const sycl::accessor source(cube, side, corner, sycl::read_only);
  const sycl::accessor whole_face(face, sycl::write_only, sycl::no_init);
  std::vector<float> plain(side.size()), tuned(side.size());
  const auto fetch_face = [&] {
    queue.copy(sycl::accessor(face, sycl::read_only), tuned.data()).wait();
  };

  queue.copy(source, whole_face);
  fetch_face();
  require(tuned[1] == width + 5, "face.to_buffer");
  measure_pair(
      "face.to_buffer", 21, [&] { queue.copy(source, whole_face).wait(); }, [&] { pack().wait(); });

  measure_pair(
      "face.to_host", 21, [&] { queue.copy(source, plain.data()).wait(); },
      [&] { pack(), fetch_face(); });
  require(plain == tuned && plain[1] == width + 5, "face.to_host");

  const sycl::accessor target(cube, side, corner, sycl::write_only);
  const auto fill_by_kernel = [&] {
    queue
        .submit([&](sycl::handler& group) {
          const sycl::accessor cells(cube, group, sycl::write_only);
          group.parallel_for(side, [=](sycl::id<3> i) { cells[i + corner] = 8; });
        })
        .wait();
  };
  measure_pair("face.fill", 21, [&] { queue.fill(target, 7.0F).wait(); }, fill_by_kernel);
  queue.fill(target, 7.0F);
  queue.copy(source, plain.data()).wait();
  require(plain == std::vector<float>(side.size(), 7), "face.fill");
}

template <typename T> void fill(sycl::queue& queue, const char* name, std::size_t count, T value) {
  T *plain = sycl::malloc_device<T>(count, queue), *tuned = sycl::malloc_device<T>(count, queue);
  measure_pair(
      name, 9, [&] { queue.fill(plain, value, count).wait(); },
      [&] { queue.parallel_for(count, [=](sycl::id<1> i) { tuned[i] = value; }).wait(); });
  for (T* array : {plain, tuned}) {
    require(fetch(queue, array + count - 1) == value, name);
    sycl::free(array, queue);
  }
}

} // namespace

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, 1) << 21;
  sycl::queue queue{sycl::property::queue::in_order()};
  faces(queue);
  fill(queue, "fill.12_bytes", count, std::array<float, 3>{1, 2, 3});
  fill(queue, "fill.double", count, 0.1);
}
