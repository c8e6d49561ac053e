// What programs written for SYCL 1.2.1 and early DPC++ say. Built with -std=c++14.
#include "../../../benchmarks/cliffs/measure.hpp"
#include "CL/sycl.hpp"

#include <cmath>

namespace sycl = cl::sycl;
using namespace sycl;

namespace {

static_assert(sizeof(opencl::cl_long) == 8 && std::is_same_v<cl_half4, vec<opencl::cl_half, 4>>);

void named_kernels_use_untyped_shared_memory() {
  sycl::queue queue(sycl::default_selector{});
  const auto context = queue.get_context();
  const std::size_t rows = 13, columns = 36;
  auto* bytes =
      static_cast<uint8_t*>(sycl::malloc_shared(rows * columns, queue.get_device(), context));
  auto* pairs = reinterpret_cast<uint16_t*>(bytes);
  std::fill_n(bytes, rows * columns, 0x0f);

  queue.submit([&](sycl::handler& group) {
    group.parallel_for<class Invert>(sycl::range<2>{rows, columns / 2}, [=](sycl::id<2> at) {
      const int row = at[0], column = at[1];
      pairs[row * (columns / 2) + column] ^= 0xffff;
    });
  });
  queue.wait();
  require(std::count(bytes, bytes + rows * columns, 0xf0) == rows * columns, __func__);
  sycl::free(bytes, context);
}

struct Grid {
  unsigned long pitch;
  float* cells;

  float& operator()(unsigned row, unsigned column) const { return cells[row * pitch + column]; }
};

void add_corner(const Grid& grid, int row, int column) { grid(row, column) += row + column; }

void a_range_is_deduced_from_unsigned_sizes() {
  sycl::queue queue;
  const unsigned sizes[] = {2, 6, 8};
  const Grid grid{sizes[2], sycl::malloc_device<float>(48, queue)};
  queue.submit([&](sycl::handler& group) { group.memset(grid.cells, 0, 48 * sizeof(float)); });
  queue.wait();

  queue.submit([&](sycl::handler& group) {
    group.parallel_for<class Corner>(
        sycl::range(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1),
        [=](sycl::item<3> at) { add_corner(grid, at.get_id(1) + 1, at.get_id(2) + 1); });
  });
  queue.wait();
  float cells[48];
  queue.memcpy(cells, grid.cells, sizeof cells).wait();
  require(cells[7] == 0 && cells[9] == 2 && cells[47] == 12, __func__);
  sycl::free(grid.cells, queue);
}

const size_t width = 21;

void min_and_max_convert_their_arguments() {
  std::vector<float> ramp(width * width), angles(ramp.size());
  std::iota(ramp.begin(), ramp.end(), 0.0f);
  {
    queue work;
    buffer<float, 1> from(ramp.data(), range<1>(ramp.size())),
        to(angles.data(), range<1>(ramp.size()));
    work.submit([&](handler& group) {
      auto in = from.get_access<access::mode::read>(group);
      auto out = to.get_access<access::mode::write>(group);
      group.parallel_for(range<2>{width, width}, [=](auto at) {
        const int row = at[0], column = at[1];
        const int before = sycl::max<int>(column - 1, 0),
                  after = sycl::min<int>(column + 1, width - 1);
        out[row * width + column] =
            sycl::atan(sycl::sqrt(in[row * width + after] - in[row * width + before]));
      });
    });
  }
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const bool is_edge = i % width == 0 || i % width == width - 1;
    require(std::fabs(angles[i] - std::atan(std::sqrt(is_edge ? 1.0 : 2.0))) < 1e-6, __func__);
  }
}

} // namespace

int main() {
  named_kernels_use_untyped_shared_memory();
  a_range_is_deduced_from_unsigned_sizes();
  min_and_max_convert_their_arguments();
}
