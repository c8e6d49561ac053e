// The extensions, native interoperability, and the C++ library in kernels.
#include "host_errors.hpp"
#include "kernel_support.hpp"

#include <dlfcn.h>

#include <complex>
#include <future>
#include <sstream>

namespace {

namespace oneapi = sycl::ext::oneapi;
namespace experimental = oneapi::experimental;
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

TEST_F(Extensions, TheOlderQueriesFindTheSamePlace) {
  bool* agree = filled(48, false);
  queue.parallel_for(sycl::range(3, 8), [=](sycl::item<2> item) {
    agree[item.get_linear_id()] =
        experimental::this_id<2>() == item.get_id() && experimental::this_item<2>() == item;
  });
  queue.parallel_for(sycl::nd_range<2>({3, 8}, {1, 4}), [=](sycl::nd_item<2> item) {
    agree[24 + item.get_global_linear_id()] =
        experimental::this_id<2>() == item.get_global_id() &&
        experimental::this_nd_item<2>().get_local_id() == item.get_local_id() &&
        experimental::this_group<2>().get_group_id() == item.get_group().get_group_id() &&
        experimental::this_sub_group().get_local_id() == item.get_sub_group().get_local_id();
  });
  queue.wait();
  EXPECT_TRUE(holds(agree, 48, [](std::size_t) { return true; }));
}

// As Kokkos does for an atomic on a large type: no work-item spins while its neighbour has the
// lock.
TEST_F(Extensions, AKernelWithoutAnNdRangeMayUseItsSubGroup) {
  int* lock = filled(1, 0);
  int* total = filled(1, 0);
  const auto add_one = [=] {
    const sycl::sub_group lanes = experimental::this_sub_group();
    sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device> held(*lock);
    const auto all = oneapi::group_ballot(lanes);
    for (bool done = false; oneapi::group_ballot(lanes, done) != all;) {
      if (done || held.exchange(1) != 0) continue;
      ++*total;
      held.store(0);
      done = true;
    }
  };
  queue.single_task(add_one).wait();
  for (const std::size_t count : {0, 257, 300})
    queue.parallel_for(sycl::range(2, count), [=](sycl::id<2>) { add_one(); }).wait();
  EXPECT_EQ(*total, 1 + 2 * (257 + 300));
}

TEST_F(Extensions, ABallotHasABitForEachWorkItemOfAShortSubGroupToo) {
  std::uint64_t* result = filled<std::uint64_t>(3 * 40, 0);
  queue.parallel_for(sycl::nd_range<1>(40, 40), [=](sycl::nd_item<1> item) {
    const sycl::sub_group lanes = item.get_sub_group();
    const std::size_t i = item.get_global_id(0);
    const sycl::sub_group::mask_type thirds = oneapi::group_ballot(lanes, i % 3 == 0);
    thirds.extract_bits(result[i]);
    result[40 + i] = (~thirds).count();
    result[80 + i] = oneapi::group_ballot(lanes).find_high();
  });
  queue.wait();
  EXPECT_TRUE(holds(result, 40, [](std::size_t i) { return i < 32 ? 0x49249249 : 0x92; }));
  EXPECT_TRUE(holds(result + 40, 40, [](std::size_t i) { return i < 32 ? 21 : 29; }));
  EXPECT_TRUE(holds(result + 80, 40, [](std::size_t i) { return i < 32 ? 31 : 7; }));
}

TEST_F(Extensions, AMaskNeverHoldsBitsPastItsSize) {
  using Mask = oneapi::sub_group_mask;
  constexpr std::uint32_t expected[] = {32, 0xFFFFFFF0, 0,    0xFF80FFFF, 0xF80F, 32,
                                        1,  0x0201,     0x12, 0x6,        0x70};
  std::uint32_t* result = filled<std::uint32_t>(std::size(expected), 7);
  queue.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) {
    std::uint32_t* next = result;
    const auto put = [&](const Mask& mask) { mask.extract_bits(*next++); };
    Mask all(~0ULL);
    *next++ = all.count();
    put(all << 4);
    put((all << 32 >> 1) | (all >> 64));
    all.insert_bits(std::int8_t{-128}, 16);
    put(all);
    sycl::marray<std::uint8_t, 2> bytes;
    all.extract_bits(bytes, 20);
    *next++ = bytes[0] << 8 | bytes[1];
    *next++ = Mask().find_low();
    *next++ = (~Mask()).all() && Mask().none() && Mask(5) != Mask(4);
    put(sycl::marray<std::uint8_t, 2>(1, 2));
    Mask some;
    some[1] = true;
    some[4] = some[1];
    some.set(40);
    put(some);
    some = 0x87;
    some.reset_low();
    some.reset_high();
    put(some);
    put((Mask(0xF0) & Mask(0x3C)) ^ Mask(0x40));
  });
  queue.wait();
  EXPECT_TRUE(holds(result, std::size(expected), [&](std::size_t i) { return expected[i]; }));
}

TEST_F(Extensions, PointersToDeviceAndHostMemoryAreGlobalOnes) {
  if (std::getenv("CLIFFLESS_DEBUG")) GTEST_SKIP(); // Nothing tells its address spaces apart.
  int* host = sycl::malloc_host<int>(1, queue);
  sycl::buffer<int> data(1);
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor access(data, group);
    group.single_task([=, host = sycl::ext::intel::host_ptr<int>(host)] {
      const sycl::ext::intel::raw_device_ptr<int> device(access);
      *device = 5;
      int own = 0;
      constexpr auto space = sycl::access::address_space::ext_intel_global_device_space;
      *host = *sycl::raw_global_ptr<int>(device) + 10 * !sycl::make_ptr<int, space>(&own) +
              100 * !sycl::make_ptr<int, space>(device.get());
    });
  });
  queue.wait();
  EXPECT_EQ(*host, 15);
  sycl::free(host, queue);
}

TEST_F(Extensions, AKernelTakesTheFirstBranchThatSuitsItsArchitecture) {
  using experimental::arch_category;
  using experimental::architecture;
  static_assert(architecture::intel_gpu_12_60_7 == architecture::intel_gpu_pvc &&
                architecture::intel_gpu_dg1 < architecture::intel_gpu_pvc &&
                architecture::amd_gpu_gfx90c < architecture::amd_gpu_gfx1010);
  int* taken = filled(2, 0);
  queue.single_task([=] {
    experimental::if_architecture_is<arch_category::amd_gpu>([&] { taken[0] += 1; })
        .else_if_architecture_is_ge<architecture::nvidia_gpu_sm_50>([&] { taken[0] += 2; })
        .else_if_architecture_is<architecture::intel_gpu_bdw, architecture::x86_64>(
            [&] { taken[0] += 4; })
        .else_if_architecture_is_le<architecture::intel_cpu_gnr>([&] { taken[0] += 8; })
        .otherwise([&] { taken[0] += 16; });
    experimental::if_architecture_is_lt<architecture::amd_gpu_gfx1201>([&] { taken[1] += 1; })
        .else_if_architecture_is_between<architecture::amd_gpu_gfx700,
                                         architecture::amd_gpu_gfx942>([&] { taken[1] += 2; })
        .otherwise([&] { taken[1] += 4; });
  });
  queue.wait();
  const sycl::device device = queue.get_device();
  const bool is_nvidia = device.get_backend() == backend::ext_oneapi_cuda;
  EXPECT_EQ(taken[0], device.is_cpu() ? 4 : is_nvidia ? 2 : 16);
  EXPECT_EQ(taken[1], 4);
  EXPECT_EQ(device.ext_oneapi_architecture_is(architecture::x86_64), device.is_cpu());
  EXPECT_EQ(device.ext_oneapi_architecture_is(arch_category::nvidia_gpu), is_nvidia);
}

TEST_F(Extensions, ADeviceAnswersTheQueriesWhoseAspectsItHas) {
  namespace info = sycl::ext::intel::info::device;
  const sycl::device device = queue.get_device();
  const auto check = [&](auto query, sycl::aspect feature) {
    const auto ask = [&] { return device.get_info<decltype(query)>(); };
    if (device.has(feature))
      EXPECT_NE(ask(), decltype(ask())());
    else
      EXPECT_TRUE(fails_with(sycl::errc::feature_not_supported, "aspect::ext_intel_", ask));
  };
#define CHECK_QUERY(name, Result, feature) check(info::name(), sycl::aspect::feature);
  CLIFFLESS_HARDWARE_INFO(CHECK_QUERY)
  check(info::free_memory(), sycl::aspect::ext_intel_free_memory);
  EXPECT_TRUE(device.has(sycl::aspect::ext_intel_device_id));
  EXPECT_FALSE(device.has(sycl::aspect::ext_intel_matrix));
}

TEST_F(Extensions, PeerAccessIsRefusedAsTheQuerySays) {
  const sycl::device device = queue.get_device();
  EXPECT_FALSE(device.ext_oneapi_can_access_peer(device, oneapi::peer_access::atomics_supported));
  EXPECT_TRUE(fails_with(sycl::errc::feature_not_supported, "cannot be given access",
                         [&] { device.ext_oneapi_enable_peer_access(device); }));
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "has no access",
                         [&] { device.ext_oneapi_disable_peer_access(device); }));
}

TEST_F(Extensions, BackEndsWithoutDevicesHaveNames) {
  std::ostringstream text;
  text << backend::ext_oneapi_level_zero << ' ' << backend::ext_oneapi_hip;
  EXPECT_EQ(text.str(), "ext_oneapi_level_zero ext_oneapi_hip");
}

TEST_F(Extensions, Bfloat16RoundsToNearestEvenAndKeepsNans) {
  static_assert(bfloat16(1 + 0x1p-8F) == 1 && bfloat16(1 + 0x3p-8F) == 1 + 0x1p-6F);
  static_assert(std::is_same_v<decltype(bfloat16() * bfloat16()), bfloat16>);
  static_assert(std::is_same_v<decltype(bfloat16() + 1.0), bfloat16>);
  static_assert(std::is_same_v<decltype(1 - bfloat16()), bfloat16>);
  static_assert(std::is_same_v<decltype(sycl::half() * bfloat16()), bfloat16>);
  static_assert(std::is_same_v<decltype(bfloat16() / sycl::half()), bfloat16>);
  // The other operand is rounded first only where the specification takes it as a bfloat16.
  static_assert(0x1.01p-8F + bfloat16(1) == 1 + 0x1p-7F && (bfloat16(1) += 0x1.01p-8F) == 1);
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
