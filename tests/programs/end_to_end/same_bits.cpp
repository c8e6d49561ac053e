// Prints a hash of the results of floating-point kernels that between them use every pass. The
// output must be the same whichever passes are switched off.
#include <sycl/sycl.hpp>

#include <cstdint>
#include <string_view>

int main() {
  constexpr int width = 2051, height = 2050, count = width * height;
  sycl::queue queue{sycl::property::queue::in_order()};
  float* in = sycl::malloc_device<float>(count, queue);
  float* out = sycl::malloc_device<float>(count, queue);
  const auto print = [&](const char* name) {
    std::string bytes(count * sizeof(float), 0);
    queue.memcpy(bytes.data(), out, bytes.size()).wait_and_throw();
    std::printf("%s %zx\n", name, std::hash<std::string_view>()(bytes));
  };
  queue.parallel_for(count, [=](sycl::id<1> i) {
    in[i] = static_cast<float>(static_cast<std::uint32_t>(i[0]) * 2654435761U >> 8) / 1e6F;
  });

  queue.parallel_for(sycl::range(height, width), [=](sycl::id<2> at) {
    const auto near = [&](int dy, int dx) {
      return in[sycl::clamp(int(at[0]) + dy, 0, height - 1) * width +
                (int(at[1]) + dx + width) % width];
    };
    const float slope = 0.3F * near(0, 1) - 0.7F * near(0, -1) + near(-1, 0) * near(1, 0);
    out[at[0] * width + at[1]] = sycl::atan(slope) + sycl::rsqrt(near(0, 0) + 1);
  });
  print("stencil");

  queue.parallel_for(sycl::range(width, 100), [=](sycl::id<2> at) {
    const std::size_t i = at[1] * width + at[0];
    out[i] = sycl::sin(in[i] * 1e5F) * sycl::pow(in[i], 1.7F) +
             static_cast<float>(sycl::log(in[i] + 0.1));
  });
  print("math");

  const int rounds = 7;
  queue.parallel_for(sycl::nd_range<1>(16384, 64), [=](sycl::nd_item<1> item) {
    for (int i = item.get_global_id(0); i < count / 8; i += item.get_global_range(0)) {
      float x = in[i];
      for (int round = 0; round < rounds && x < 50; ++round) x = x * 1.3F + round * 0.1F;
      out[i] = x;
    }
  });
  print("loops");

  sycl::free(in, queue);
  sycl::free(out, queue);
}
