// Shared memory: one FDTD electric-field update on device and on shared allocations, and on
// shared allocations with the host driving a source cell and reading a probe cell at every step.
// Usage: fdtd [side=257] [shared allocations too=1]
#include "measure.hpp"
#include <cmath>
#include <sycl/sycl.hpp>

constexpr int repeats = 15;

struct Field {
  float* values;
  std::size_t component_stride, x_stride, y_stride;
  float& operator()(unsigned component, unsigned x, unsigned y, unsigned z) const {
    return values[component * component_stride + x * x_stride + y * y_stride + z];
  }
};

struct Grid {
  Field e, h, keep, gain;
  void update(int x, int y, int z) const {
    const float curl[3] = {h(2, x, y, z) - h(2, x, y - 1, z) - h(1, x, y, z) + h(1, x, y, z - 1),
                           h(0, x, y, z) - h(0, x, y, z - 1) - h(2, x, y, z) + h(2, x - 1, y, z),
                           h(1, x, y, z) - h(1, x - 1, y, z) - h(0, x, y, z) + h(0, x, y - 1, z)};
    float next[3];
    for (int c = 0; c < 3; ++c)
      next[c] = e(c, x, y, z) * keep(c, x, y, z) + gain(c, x, y, z) * curl[c];
    for (int c = 0; c < 3; ++c) e(c, x, y, z) = next[c];
  }
};

void run(sycl::queue& queue, const char* name, std::size_t side, sycl::usm::alloc kind,
         bool probe) {
  const std::size_t stride = (side * side * side + 127) / 128 * 128, size = 3 * stride;
  std::vector<float> host[4];
  Field on_host[4], on_device[4];
  for (int f = 0; f < 4; ++f) {
    host[f].resize(size);
    for (std::size_t i = 0; i < size; ++i) host[f][i] = noise(4 * i + f);
    on_host[f] = {host[f].data(), stride, side * side, side};
    on_device[f] = {sycl::malloc<float>(size, queue, kind), stride, side * side, side};
    queue.memcpy(on_device[f].values, host[f].data(), size * sizeof(float)).wait();
  }
  const Grid grid{on_device[0], on_device[1], on_device[2], on_device[3]};
  const Grid reference{on_host[0], on_host[1], on_host[2], on_host[3]};
  const unsigned mid = side / 2;

  double probed = 0, expected = 0;
  measure(name, repeats, [&] {
    if (probe) grid.h(2, mid, mid, mid) += 1.0f;
    queue
        .parallel_for(sycl::range<3>(side - 1, side - 1, side - 1),
                      [=](sycl::item<3> at) {
                        grid.update(at.get_id(0) + 1, at.get_id(1) + 1, at.get_id(2) + 1);
                      })
        .wait();
    if (probe) probed += grid.e(0, mid, mid, mid);
  });

  // A cell's update reads no other cell of e, so any subset of planes can be checked alone.
  const unsigned planes[] = {1, mid, unsigned(side - 1)};
  for (int step = 0; step <= repeats; ++step) {
    if (probe) reference.h(2, mid, mid, mid) += 1.0f;
    for (unsigned x : planes)
      for (unsigned y = 1; y < side; ++y)
        for (unsigned z = 1; z < side; ++z) reference.update(x, y, z);
    if (probe) expected += reference.e(0, mid, mid, mid);
  }
  require(std::fabs(probed - expected) <= 1e-4 * (1 + std::fabs(expected)), name);
  std::vector<float> result(size);
  queue.memcpy(result.data(), grid.e.values, size * sizeof(float)).wait();
  for (int c = 0; c < 3; ++c)
    for (unsigned x : planes)
      for (std::size_t i = c * stride + x * side * side, end = i + side * side; i < end; ++i)
        require(std::fabs(result[i] - host[0][i]) <= 1e-4f * (1 + std::fabs(host[0][i])), name);
  for (const Field& field : on_device) sycl::free(field.values, queue);
}

int main(int argc, char** argv) {
  const std::size_t side = argument(argc, argv, 1, 257);
  sycl::queue queue;
  run(queue, "fdtd.device", side, sycl::usm::alloc::device, false);
  if (!argument(argc, argv, 2, 1)) return 0;
  run(queue, "fdtd.shared", side, sycl::usm::alloc::shared, false);
  run(queue, "fdtd.shared_probe", side, sycl::usm::alloc::shared, true);
}
