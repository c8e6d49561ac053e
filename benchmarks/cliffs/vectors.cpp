// Layout of 3-D vectors: three buffers, one packed buffer, a buffer of structs, an (N, 3) buffer.
// Each layout runs a kernel that uses all three coordinates, then one that uses x alone.
// Usage: vectors [count=16777216]
#include "measure.hpp"
#include <cmath>
#include <string>
#include <sycl/sycl.hpp>

constexpr int repeats = 101;

struct Point {
  float x, y, z;
};

inline void turn(float& x, float& y, float& z) {
  const float across = 0.6f * x - 0.8f * y;
  y = 0.8f * x + 0.6f * y;
  x = across;
  z = z + 0.5f;
}

// `bind` turns a handler into a function (index, axis) -> float&.
template <typename Bind>
void run(sycl::queue& queue, const std::string& name, std::size_t count, Bind bind) {
  const auto each = [&](auto body) {
    queue
        .submit([&](sycl::handler& group) {
          const auto at = bind(group);
          group.parallel_for(sycl::range<1>(count), [=](sycl::id<1> i) { body(at, i[0]); });
        })
        .wait();
  };
  each([](const auto& at, std::size_t i) {
    at(i, 0) = noise(3 * i), at(i, 1) = noise(3 * i + 1), at(i, 2) = noise(3 * i + 2);
  });
  measure((name + ".xyz").c_str(), repeats,
          [&] { each([](const auto& at, std::size_t i) { turn(at(i, 0), at(i, 1), at(i, 2)); }); });
  measure((name + ".x").c_str(), repeats,
          [&] { each([](const auto& at, std::size_t i) { at(i, 0) += 0.25f; }); });

  std::vector<Point> result(count);
  Point* out = sycl::malloc_device<Point>(count, queue);
  each([=](const auto& at, std::size_t i) { out[i] = {at(i, 0), at(i, 1), at(i, 2)}; });
  queue.memcpy(result.data(), out, count * sizeof(Point)).wait();
  sycl::free(out, queue);
  for (std::size_t i = 0; i < count; i += i + 200 < count ? 97 : 1) {
    Point p{noise(3 * i), noise(3 * i + 1), noise(3 * i + 2)};
    for (int r = 0; r <= repeats; ++r) turn(p.x, p.y, p.z);
    for (int r = 0; r <= repeats; ++r) p.x += 0.25f;
    require(std::fabs(p.x - result[i].x) + std::fabs(p.y - result[i].y) +
                    std::fabs(p.z - result[i].z) <
                1e-3f,
            name.c_str());
  }
}

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, std::size_t{1} << 24);
  sycl::queue queue;
  sycl::buffer<float> xs(count), ys(count), zs(count), packed(3 * count);
  sycl::buffer<Point> points(count);
  sycl::buffer<float, 2> table(sycl::range<2>(count, 3));

  run(queue, "vectors.separate", count, [&](sycl::handler& group) {
    sycl::accessor x(xs, group), y(ys, group), z(zs, group);
    return [=](std::size_t i, int axis) -> float& {
      return axis == 0 ? x[i] : axis == 1 ? y[i] : z[i];
    };
  });
  run(queue, "vectors.packed", count, [&](sycl::handler& group) {
    sycl::accessor all(packed, group);
    return [=](std::size_t i, int axis) -> float& { return all[3 * i + axis]; };
  });
  run(queue, "vectors.struct", count, [&](sycl::handler& group) {
    sycl::accessor p(points, group);
    return [=](std::size_t i, int axis) -> float& {
      return axis == 0 ? p[i].x : axis == 1 ? p[i].y : p[i].z;
    };
  });
  run(queue, "vectors.table", count, [&](sycl::handler& group) {
    sycl::accessor rows(table, group);
    return [=](std::size_t i, int axis) -> float& { return rows[i][axis]; };
  });
}
