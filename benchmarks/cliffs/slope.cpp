// Clamped borders: terrain slope from a 3x3 neighbourhood, with clamped indices and with padding.
// Usage: slope [side=2048]
#include "measure.hpp"
#include <cmath>
#include <sycl/sycl.hpp>

constexpr float scale = 4.0f, degrees = 57.29578f;

template <typename Height> float steepness(Height h) {
  const float east = h(-1, 1) - h(-1, -1) + 3.0f * (h(0, 1) - h(0, -1)) + h(1, 1) - h(1, -1);
  const float north = h(-1, -1) - h(1, -1) + 3.0f * (h(-1, 0) - h(1, 0)) + h(-1, 1) - h(1, 1);
  return scale * sycl::sqrt(east * east + north * north);
}

int main(int argc, char** argv) {
  const std::size_t side = argument(argc, argv, 1, 2048), pitch = side + 2;
  const int last = side - 1;
  const auto inside = [=](int i) { return sycl::clamp(i, 0, last); };
  std::vector<float> heights(side * side), framed(pitch * pitch);
  for (std::size_t i = 0; i < heights.size(); ++i) heights[i] = noise(i);
  for (std::size_t i = 0; i < framed.size(); ++i)
    framed[i] = heights[inside(int(i / pitch) - 1) * side + inside(int(i % pitch) - 1)];

  sycl::queue queue;
  sycl::buffer<float> plain(heights.data(), heights.size()), padded(framed.data(), framed.size());
  const auto check = [&](sycl::buffer<float>& slopes, const char* name) {
    sycl::host_accessor result(slopes, sycl::read_only);
    for (std::size_t y = 0; y < side; ++y)
      for (std::size_t x = 0; x < side; ++x) {
        const float rise =
            steepness([&](int dy, int dx) { return framed[(y + 1 + dy) * pitch + x + 1 + dx]; });
        require(std::fabs(result[y * side + x] - std::atan(rise) * degrees) < 2e-3f, name);
      }
  };

  sycl::buffer<float> first(heights.size()), second(heights.size());
  measure("slope.clamped", 41, [&] {
    queue
        .submit([&](sycl::handler& group) {
          sycl::accessor in(plain, group, sycl::read_only);
          sycl::accessor out(first, group, sycl::write_only);
          group.parallel_for(sycl::range<2>(side, side), [=](auto at) {
            const int y = at[0], x = at[1];
            const float rise = steepness([&](int dy, int dx) {
              const int row = dy < 0 ? sycl::max(y - 1, 0) : dy > 0 ? sycl::min(y + 1, last) : y;
              const int column = dx < 0 ? sycl::max(x - 1, 0) : dx > 0 ? sycl::min(x + 1, last) : x;
              return in[row * side + column];
            });
            out[y * side + x] = sycl::atan(rise) * degrees;
          });
        })
        .wait();
  });
  check(first, "slope.clamped");

  measure("slope.padded", 41, [&] {
    queue
        .submit([&](sycl::handler& group) {
          sycl::accessor in(padded, group, sycl::read_only);
          sycl::accessor out(second, group, sycl::write_only);
          group.parallel_for(sycl::range<2>(side, side), [=](sycl::id<2> at) {
            const std::size_t y = at[0], x = at[1];
            const float rise =
                steepness([&](int dy, int dx) { return in[(y + 1 + dy) * pitch + x + 1 + dx]; });
            out[y * side + x] = sycl::atan(rise) * degrees;
          });
        })
        .wait();
  });
  check(second, "slope.padded");
}
