// The runtime enforces what a kernel's attributes require.
#include "../../../benchmarks/cliffs/measure.hpp"
#include <sycl/sycl.hpp>

namespace {

template <typename Kernel>
std::error_code launch(sycl::queue& queue, sycl::range<2> group, const Kernel& kernel) {
  try {
    queue.parallel_for(sycl::nd_range<2>({32, 32}, group), kernel).wait();
    return sycl::errc::success;
  } catch (const sycl::exception& error) {
    return error.code();
  }
}

template <int Columns> struct Functor {
  std::size_t* out;

  [[sycl::reqd_work_group_size(2, Columns)]] void operator()(sycl::nd_item<2> item) const {
    if (item.get_global_linear_id() == 0) *out = item.get_local_range(1);
  }
};

template <int Columns> auto make_lambda(std::size_t* out) {
  return [=](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(2, Columns)]] {
    if (item.get_global_linear_id() == 0) *out = item.get_local_range(1);
  };
}

template <typename Kernel>
void expect_group_size(sycl::queue& queue, const Kernel& kernel, const std::size_t* out,
                       std::size_t columns) {
  require(launch(queue, {columns, 2}, kernel) == sycl::errc::nd_range, "another size is refused");
  require(!launch(queue, {2, columns}, kernel) && *out == columns, "the required size runs");
}

template <int Size> auto with_sub_group_size(std::size_t* out) {
  return [=](sycl::nd_item<2> item) [[sycl::reqd_sub_group_size(Size)]] {
    if (item.get_global_linear_id() == 0) *out = item.get_sub_group().get_max_local_range()[0];
  };
}

} // namespace

int main() {
  sycl::queue queue;
  auto* out = sycl::malloc_shared<std::size_t>(1, queue);

  expect_group_size(queue, Functor<8>{out}, out, 8);
  expect_group_size(queue, make_lambda<16>(out), out, 16);

  require(!launch(queue, {2, 32}, with_sub_group_size<32>(out)) && *out == 32, "sub-groups of 32");
  require(launch(queue, {2, 32}, with_sub_group_size<3>(out)) == sycl::errc::kernel_not_supported,
          "sub-groups of 3 are refused");

  const auto needs_double = [](sycl::nd_item<2>) [[sycl::device_has(sycl::aspect::fp64)]] {};
  const auto needs_accelerator = [](sycl::nd_item<2>)
                                     [[sycl::device_has(sycl::aspect::accelerator)]] {};
  require(!launch(queue, {2, 2}, needs_double), "an aspect that the device has");
  require(launch(queue, {2, 2}, needs_accelerator) == sycl::errc::kernel_not_supported,
          "an aspect that the device lacks");
  sycl::free(out, queue);
}
