// Shared memory and columns beside cuBLAS, on a real GPU.
#include <gtest/gtest.h>
#include <sycl/backend/cuda.hpp>

#include <csignal>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <thread>

namespace {

constexpr auto cuda = sycl::backend::ext_oneapi_cuda;
static_assert(std::is_same_v<sycl::backend_return_t<cuda, sycl::queue>, CUstream>);
constexpr int count = 4 << 20;
constexpr float two = 2;

bool is_on_device(const void* address) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
         attributes.type == cudaMemoryTypeDevice;
}

class Cublas : public testing::Test {
protected:
  Cublas() { EXPECT_EQ(cublasCreate(&blas), CUBLAS_STATUS_SUCCESS); }
  ~Cublas() override {
    EXPECT_TRUE(is_on_device(values));
    sycl::free(values, queue);
    cublasDestroy(blas);
  }

  /// The host, a kernel and `double_all` take turns.
  void check(const std::function<void()>& double_all) {
    std::fill_n(values, count, 0.F);
    float expected = 0;
    for (int round = 0; round < 6; ++round) {
      if (round % 2 == 0)
        std::for_each_n(values, count, [](float& value) { ++value; });
      else
        queue.parallel_for(count, [all = values](std::size_t i) { ++all[i]; }).wait();
      double_all();
      expected = 2 * (expected + 1);
      ASSERT_EQ(std::count(values, values + count, expected), count) << "in round " << round;
    }
  }

  auto scaling() {
    return [this](const sycl::interop_handle& handle) {
      cublasSetStream(blas, handle.get_native_queue<cuda>());
      EXPECT_EQ(cublasSscal(blas, count, &two, values, 1), CUBLAS_STATUS_SUCCESS);
    };
  }

  sycl::queue queue{sycl::property::queue::in_order()};
  cublasHandle_t blas = nullptr;
  float* values = sycl::malloc_shared<float>(count, queue);
};

TEST_F(Cublas, InAHostTask) {
  check([&] { queue.submit([&](sycl::handler& group) { group.host_task(scaling()); }).wait(); });
}

TEST_F(Cublas, InANativeCommand) {
  check([&] {
    queue.submit([&](auto& group) { group.ext_codeplay_enqueue_native_command(scaling()); }).wait();
  });
}

TEST_F(Cublas, ANativeCommandWaitsForNothingOnTheHost) {
  volatile int* flag = sycl::malloc_host<int>(1, queue);
  const auto wait_for_flag = [=] {
    while (*flag == 0) {
    }
  };
  // The first round loads the kernels, which waits for the device.
  for (const int first : {1, 0}) {
    queue.fill(values, 3.F, count).wait();
    *flag = first;
    queue.single_task(wait_for_flag);
    std::atomic<bool> is_enqueued = false;
    queue.submit([&](sycl::handler& group) {
      group.ext_codeplay_enqueue_native_command([&](const sycl::interop_handle& handle) {
        scaling()(handle);
        is_enqueued = true;
      });
    });
    queue.parallel_for(count, [all = values](std::size_t i) { ++all[i]; });
    while (!is_enqueued) std::this_thread::yield();
    *flag = 1;
    queue.wait();
    EXPECT_EQ(std::count(values, values + count, 7.F), count);
  }
  sycl::free(const_cast<int*>(flag), queue);
}

TEST_F(Cublas, CalledDirectly) {
  check([&] {
    cublasSscal(blas, count, &two, values, 1);
    cudaDeviceSynchronize();
  });
}

/// Both are older than the first shared allocation.
const auto volatile taken_address = &cublasCsscal;
const auto looked_up =
    reinterpret_cast<decltype(&cublasSaxpy)>(dlsym(RTLD_DEFAULT, "cublasSaxpy_v2"));

TEST_F(Cublas, CalledThroughEarlierAddresses) {
  constexpr float one = 1;
  check([&] { taken_address(blas, count / 2, &two, reinterpret_cast<cuComplex*>(values), 1); });
  check([&] { looked_up(blas, count, &one, values, 1, values, 1); });
}

TEST_F(Cublas, CalledThroughDlsym) {
  const auto scale =
      reinterpret_cast<decltype(&cublasSscal_64)>(dlsym(RTLD_DEFAULT, "cublasSscal_v2_64"));
  check([&] {
    scale(blas, count, &two, values, 1);
    cudaDeviceSynchronize();
  });
}

TEST_F(Cublas, CopiesTakeSharedMemoryForEitherSide) {
  float* staging = sycl::malloc_device<float>(count, queue);
  check([&] {
    EXPECT_EQ(cublasSetVector(count, sizeof(float), values, 1, staging, 1), CUBLAS_STATUS_SUCCESS);
    cublasSscal(blas, count, &two, staging, 1);
    EXPECT_EQ(cudaMemcpy(values, staging, count * sizeof(float), cudaMemcpyDeviceToHost), 0);
  });
  sycl::free(staging, queue);
}

TEST_F(Cublas, ScalarsAndResultsMayBeShared) {
  float* scalars = sycl::malloc_shared<float>(2, queue);
  queue.fill(scalars, 2.F, 2).wait();
  queue.fill(values, 1.F, count).wait();
  EXPECT_EQ(cublasSdot(blas, 1000, values, 1, values, 1, &scalars[1]), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(scalars[1], 1000);
  check([&] {
    cublasSscal(blas, count, scalars, values, 1);
    cudaDeviceSynchronize();
  });
  sycl::free(scalars, queue);
}

TEST_F(Cublas, SignalHandlersMayFaultMeanwhile) {
  static const volatile int* watched = nullptr;
  int* counter = sycl::malloc_shared<int>(1024, queue);
  watched = &(*counter = 0);
  std::signal(SIGUSR1, [](int) {
    if (*watched < 0) std::abort();
  });
  std::atomic<bool> is_over = false;
  std::thread signaller([&, target = pthread_self()] {
    for (; !is_over; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      pthread_kill(target, SIGUSR1);
  });
  constexpr int rounds = 2000;
  for (int round = 0; round < rounds; ++round) {
    queue.single_task([=] { ++*counter; }).wait();
    cublasSscal(blas, 1, &two, values, 1);
    cudaDeviceSynchronize();
  }
  is_over = true;
  signaller.join();
  std::signal(SIGUSR1, SIG_IGN);
  EXPECT_EQ(*counter, rounds);
  EXPECT_TRUE(is_on_device(counter));
  sycl::free(counter, queue);
}

TEST_F(Cublas, SeesAFieldThatKernelsKeepInAColumn) {
  constexpr int stride = 16, records = count / stride, launches = 5;
  float* on_device = sycl::malloc_device<float>(count, queue);
  for (float* all : {values, on_device}) {
    queue.fill(all, 0.F, count);
    for (int round = 0; round < 2; ++round) {
      for (int launch = 0; launch < launches; ++launch)
        queue.parallel_for(records, [=](std::size_t i) { ++all[stride * i]; });
      queue.submit([&](sycl::handler& group) {
        group.ext_codeplay_enqueue_native_command([&](const sycl::interop_handle& handle) {
          cublasSetStream(blas, handle.get_native_queue<cuda>());
          cublasSscal(blas, records, &two, all, stride);
        });
      });
    }
    std::vector<float> seen(count);
    queue.copy(all, seen.data(), count).wait();
    EXPECT_EQ(std::count(seen.begin(), seen.end(), 6 * launches), records);
  }
  sycl::free(on_device, queue);
}

} // namespace

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (sycl::device::get_devices().empty() || sycl::device().get_backend() != cuda) return skipped;
  return RUN_ALL_TESTS();
}
