// The extensions, native interoperability, and the C++ library in kernels.
#include "host_errors.hpp"
#include "kernel_support.hpp"

#include <dlfcn.h>

#include <complex>
#include <future>

namespace {

namespace oneapi = sycl::ext::oneapi;
using oneapi::bfloat16;
using sycl::backend;

class Extensions : public KernelTest {};

TEST_F(Extensions, EachGroupVariableHasMemoryOfItsOwn) {
  int* result = filled(128, 0);
  queue.submit([&](sycl::handler& group) {
    const sycl::local_accessor<int> accessed(64, group);
    group.parallel_for(sycl::nd_range<1>(128, 64), [=](sycl::nd_item<1> item) {
      const auto all = item.get_group();
      auto& first = *oneapi::group_local_memory_for_overwrite<int[64]>(all);
      auto& second = *oneapi::group_local_memory_for_overwrite<int[64]>(all);
      auto& zeros = *oneapi::group_local_memory<int[64]>(all);
      const int given = *oneapi::group_local_memory<int>(all, 10000);
      const int i = static_cast<int>(item.get_local_id(0));
      first[i] = i;
      second[i] = 100 * i;
      accessed[i] = 1;
      const int count = sycl::reduce_over_group(all, 1, sycl::plus<>());
      sycl::group_barrier(all);
      result[item.get_global_id(0)] =
          first[63 - i] + second[63 - i] + zeros[63 - i] + accessed[63 - i] + given + count;
    });
  });
  queue.wait();
  EXPECT_TRUE(holds(result, 128, [](std::size_t i) { return 101 * (63 - i % 64) + 10065; }));
}

TEST_F(Extensions, AWorkItemFindsItsPlaceWithoutAnArgument) {
  namespace here = oneapi::this_work_item;
  std::size_t* result = filled<std::size_t>(256, 0);
  queue.parallel_for(sycl::nd_range<2>({2, 128}, {1, 64}), [=](sycl::nd_item<2>) {
    result[here::get_nd_item<2>().get_global_linear_id()] =
        10 * here::get_work_group<2>().get_group_linear_id() +
        here::get_sub_group().get_group_linear_id();
  });
  queue.wait();
  EXPECT_TRUE(holds(result, 256, [](std::size_t i) { return i / 64 * 10 + i / 32 % 2; }));
}

TEST_F(Extensions, Bfloat16RoundsToNearestEvenAndKeepsNans) {
  static_assert(bfloat16(1 + 0x1p-8F) == 1 && bfloat16(1 + 0x3p-8F) == 1 + 0x1p-6F);
  static_assert(std::is_same_v<decltype(bfloat16() * bfloat16()), bfloat16>);
  static_assert(bfloat16(FLT_MAX) == std::numeric_limits<bfloat16>::infinity());
  EXPECT_TRUE(std::isnan(bfloat16(sycl::bit_cast<float>(UINT32_MAX))));

  bfloat16* data = filled<bfloat16>(40, sycl::half(256));
  queue.parallel_for(40, [=](std::size_t i) { data[i] += bfloat16(i); }).wait();
  EXPECT_TRUE(holds(data, 40, [](std::size_t i) { return 256 + 2 * std::rint(i / 2.0); }));
}

TEST_F(Extensions, ABarrierOrdersAnOutOfOrderQueue) {
  sycl::queue unordered;
  int* value = filled(1, 0);
  std::promise<void> go;
  unordered.submit([&](sycl::handler& group) {
    group.host_task([&] {
      go.get_future().wait();
      *value = 3;
    });
  });
  const sycl::event barrier = unordered.ext_oneapi_submit_barrier();
  unordered.single_task([=] { *value *= 2; });
  queue.ext_oneapi_submit_barrier({barrier, unordered.ext_oneapi_submit_barrier()});
  queue.single_task([=] { *value += 1; });
  go.set_value();
  queue.wait();
  EXPECT_EQ(*value, 7);
}

/// Sets bytes as a native library would.
template <typename Accessor>
void fill_natively(const sycl::interop_handle& handle, const Accessor& data, std::size_t bytes) {
  if (handle.get_backend() == backend::ext_cliffless_cpu) {
    std::memset(handle.get_native_mem<backend::ext_cliffless_cpu>(data), 1, bytes);
    return;
  }
  using Fill = int(unsigned long long, unsigned char, std::size_t, CUstream_st*);
  auto* fill = reinterpret_cast<Fill*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuMemsetD8Async"));
  EXPECT_EQ(fill(handle.get_native_mem<backend::ext_oneapi_cuda>(data), 1, bytes,
                 handle.get_native_queue<backend::ext_oneapi_cuda>()),
            0);
}

TEST_F(Extensions, AHostTaskHandsABufferToNativeCode) {
  if (queue.get_backend() == backend::opencl)
    GTEST_SKIP() << "the tests of OpenCL's interop cover it";
  std::vector<char> data(100, 5);
  {
    sycl::buffer buffer(data);
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor tail(buffer, group, sycl::range(90), sycl::id(10));
      group.host_task([=](sycl::interop_handle handle) { fill_natively(handle, tail, 50); });
    });
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor all(buffer, group);
      group.parallel_for(100, [=](sycl::id<1> i) { all[i] *= 2; });
    });
  }
  EXPECT_TRUE(holds(data.data(), 100, [](std::size_t i) { return i < 50 ? 2 : 10; }));
}

TEST_F(Extensions, ANativeCommandHasItsPlaceAmongKernels) {
  static_assert(SYCL_EXT_ONEAPI_ENQUEUE_NATIVE_COMMAND == 1);
  if (queue.get_backend() == backend::opencl) GTEST_SKIP() << "it is a host task there";
  sycl::queue unordered(sycl::property::queue::enable_profiling{});
  std::vector<char> data(100, 5);
  {
    sycl::buffer buffer(data);
    const auto double_all = [&](sycl::handler& group) {
      const sycl::accessor all(buffer, group);
      group.parallel_for(100, [=](sycl::id<1> i) { all[i] *= 2; });
    };
    unordered.submit(double_all);
    const sycl::event native = unordered.submit([&](sycl::handler& group) {
      const sycl::accessor all(buffer, group);
      group.ext_codeplay_enqueue_native_command(
          [=](sycl::interop_handle handle) { fill_natively(handle, all, 50); });
    });
    unordered.submit(double_all);
    using namespace sycl::info::event_profiling;
    EXPECT_LE(native.get_profiling_info<command_start>(), native.get_profiling_info<command_end>());
  }
  EXPECT_TRUE(holds(data.data(), 100, [](std::size_t i) { return i < 50 ? 2 : 20; }));
}

TEST_F(Extensions, ANativeCommandsExceptionGoesToTheHandler) {
  sycl::queue own(
      [](const sycl::exception_list& errors) { std::rethrow_exception(*errors.begin()); });
  own.submit([](sycl::handler& group) {
    group.ext_codeplay_enqueue_native_command([](sycl::interop_handle) { throw std::bad_cast(); });
  });
  EXPECT_THROW(own.wait_and_throw(), std::bad_cast);
}

TEST_F(Extensions, NativeHandlesAreOnlyForTheObjectsOwnBackEnd) {
  const bool is_cuda = queue.get_device().get_info<sycl::info::device::vendor>() == "NVIDIA";
  EXPECT_EQ(queue.get_backend() == backend::ext_oneapi_cuda, is_cuda);
  EXPECT_EQ(queue.ext_oneapi_submit_barrier().get_backend(), queue.get_context().get_backend());
  try {
    EXPECT_NE(sycl::get_native<backend::ext_oneapi_cuda>(queue), nullptr);
    EXPECT_NE(sycl::get_native<backend::ext_oneapi_cuda>(queue.get_context()), nullptr);
    EXPECT_TRUE(is_cuda);
  } catch (const sycl::exception& error) {
    EXPECT_FALSE(is_cuda);
    EXPECT_EQ(error.code(), sycl::errc::backend_mismatch);
  }
}

TEST_F(Extensions, OpenclHandlesLeadBackToTheirObjectsAndAreTheCallersToRelease) {
  constexpr backend opencl = backend::opencl;
  if (queue.get_backend() != opencl) GTEST_SKIP();
  const sycl::device device = queue.get_device();
  EXPECT_EQ(sycl::make_device<opencl>(sycl::get_native<opencl>(device)), device);
  EXPECT_EQ(sycl::make_platform<opencl>(sycl::get_native<opencl>(device.get_platform())),
            device.get_platform());
  EXPECT_TRUE(
      fails_with(sycl::errc::invalid, "cl_context", [] { sycl::make_context<opencl>(nullptr); }));

  const auto call = [](const char* name, void* handle) {
    return reinterpret_cast<int (*)(void*)>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name))(
        handle);
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(call("clReleaseCommandQueue", sycl::get_native<opencl>(queue)), 0);
    EXPECT_EQ(call("clReleaseContext", sycl::get_native<opencl>(queue.get_context())), 0);
  }
  int* status = filled(1, -1);
  queue
      .submit([&](sycl::handler& group) {
        group.host_task([=](sycl::interop_handle handle) {
          *status = call("clFinish", handle.get_native_queue<opencl>());
        });
      })
      .wait();
  queue.single_task([=] { *status += 5; }).wait();
  EXPECT_EQ(*status, 5);
}

TEST_F(Extensions, DevicesAndContextsAreMadeFromNativeOnes) {
  constexpr backend cuda = backend::ext_oneapi_cuda;
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "CUdevice", [] { sycl::make_device<cuda>(-1); }));
  EXPECT_TRUE(
      fails_with(sycl::errc::invalid, "primary", [] { sycl::make_context<cuda>(nullptr); }));

  const sycl::device device = queue.get_device();
  if (device.get_backend() != cuda) return;
  EXPECT_EQ(sycl::make_device<cuda>(sycl::get_native<cuda>(device)), device);
  const auto made = sycl::make_context<cuda>(sycl::get_native<cuda>(sycl::context(device)));
  EXPECT_EQ(made.get_devices(), std::vector{device});
}

template <typename T> std::array<std::complex<T>, 22> functions_of(std::complex<T> z) {
  const std::complex<T> w(T(0.5), T(-1.25));
  return {z * w,   z / w,     w / z,   abs(z),   arg(z),   proj(z), sqrt(z), exp(z),
          log(z),  pow(z, w), sin(z),  cos(z),   tan(z),   sinh(z), cosh(z), tanh(z),
          asin(z), acos(z),   atan(z), asinh(z), acosh(z), atanh(z)};
}

template <typename T> class Complex : public KernelTest {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Complex, Reals, );

TYPED_TEST(Complex, FunctionsAgreeWithTheHostInEveryQuadrant) {
  using T = TypeParam;
  const auto point = [](std::size_t i) {
    const std::size_t row = i / 6;
    return std::complex<T>(T(i % 6) - T(2.4), T(row) * T(0.75) - T(1.5));
  };
  auto* results = this->filled(30, functions_of(point(0)));
  this->queue.parallel_for(30, [=](std::size_t i) { results[i] = functions_of(point(i)); }).wait();
  for (std::size_t i = 0; i < 30; ++i) {
    const auto expected = functions_of(point(i));
    for (std::size_t f = 0; f < expected.size(); ++f)
      EXPECT_LE(abs(results[i][f] - expected[f]),
                16 * std::numeric_limits<T>::epsilon() * (abs(expected[f]) + 1))
          << "function " << f << " at " << point(i);
  }
}

TYPED_TEST(Complex, FunctionsAgreeWithTheHostOnInfinitiesNansAndHugeNumbers) {
  using T = TypeParam;
  // Not the very largest, past which an error of one ULP is infinite.
  constexpr T infinity = INFINITY, huge = std::numeric_limits<T>::max() * T(0.9999);
  const std::vector<T> parts{0, -T(0), 0.5, -2, infinity, -infinity, NAN, huge, -huge};
  const std::size_t count = parts.size() * parts.size();
  auto* points = this->filled(count, std::complex<T>());
  for (std::size_t i = 0; i < count; ++i)
    points[i] = {parts[i / parts.size()], parts[i % parts.size()]};
  auto* results = this->filled(count, functions_of(points[0]));
  this->queue.parallel_for(count, [=](std::size_t i) { results[i] = functions_of(points[i]); })
      .wait();

  const auto is_near = [](T seen, T expected) {
    if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(seen) : seen == expected;
    return std::abs(seen - expected) <=
           16 * std::numeric_limits<T>::epsilon() * (std::abs(expected) + 1);
  };
  // Beside a NaN, C mostly leaves the sign open.
  const auto agree = [&](std::complex<T> seen, std::complex<T> expected) {
    const bool has_nan = std::isnan(expected.real()) || std::isnan(expected.imag());
    const auto part = [&](T x) { return has_nan ? std::abs(x) : x; };
    return is_near(part(seen.real()), part(expected.real())) &&
           is_near(part(seen.imag()), part(expected.imag()));
  };
  // C leaves the parts of an infinite product, quotient or power open.
  constexpr std::size_t first_function = 3, power = 9;
  for (std::size_t i = 0; i < count; ++i) {
    const auto expected = functions_of(points[i]);
    for (std::size_t f = first_function; f < expected.size(); ++f)
      EXPECT_TRUE(f == power || agree(results[i][f], expected[f]))
          << "function " << f << " at " << points[i] << " is " << results[i][f] << ", not "
          << expected[f];
  }
}

TYPED_TEST(Complex, ProductsAndQuotientsKeepInfinities) {
  using Number = std::complex<TypeParam>;
  Number* z = this->filled(4, Number(INFINITY, NAN));
  z[3] = {1, 1};
  this->queue.single_task([=] {
    z[0] *= z[3];
    z[1] = z[3] / z[1];
    z[2] = z[3] / (z[3] - Number(1, 1));
  });
  this->queue.wait();
  EXPECT_EQ(abs(z[0]), INFINITY);
  EXPECT_EQ(z[1], Number(0));
  EXPECT_EQ(abs(z[2]), INFINITY);
}

} // namespace
