// SYCL and OpenCL on each other's objects.
#include <gtest/gtest.h>
#include <sycl/sycl.hpp>

#define CL_TARGET_OPENCL_VERSION 300
#include <sycl/backend/opencl.hpp>

#include <CL/cl_ext.h>

#include <array>
#include <optional>
#include <thread>

namespace {

constexpr sycl::backend opencl = sycl::backend::opencl;
using sycl::bundle_state;
using sycl::errc;
using sycl::opencl::get_reference_count;
using Four = std::array<int, 4>;

constexpr char source[] = R"(
  kernel void add(global int* data, int step) { data[get_global_id(0)] += step; }
  kernel __attribute__((reqd_work_group_size(2, 1, 1))) void swap(global int* data, local int* pair) {
    global int* own = data + 2 * get_global_id(1) + get_global_id(0);
    pair[get_local_id(0)] = *own;
    barrier(CLK_LOCAL_MEM_FENCE);
    *own = pair[1 - get_local_id(0)];
  })";

template <typename Work> errc error_of(const Work& work) {
  try {
    work();
  } catch (const sycl::exception& error) {
    return errc(error.code().value());
  }
  return errc::success;
}

cl_int status_of(cl_event event) {
  cl_int status = CL_INVALID_EVENT;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return status;
}

/// The parameter says whether the program brings its own context.
class Interop : public testing::TestWithParam<bool> {
protected:
  ~Interop() override {
    queue.wait_and_throw();
    clReleaseContext(native_context);
  }

  cl_program program_of(const char* text = source) const {
    return clCreateProgramWithSource(native_context, 1, &text, nullptr, nullptr);
  }

  template <typename Bundle> sycl::kernel kernel_in(const Bundle& bundle, const char* name) const {
    cl_program program = sycl::get_native<opencl>(bundle).at(0);
    cl_kernel native = clCreateKernel(program, name, nullptr);
    const sycl::kernel kernel = sycl::make_kernel<opencl>(native, context);
    clReleaseKernel(native);
    clReleaseProgram(program);
    return kernel;
  }

  template <bundle_state State> sycl::kernel_bundle<State> bundle_of(cl_program program) const {
    const auto bundle = sycl::make_kernel_bundle<opencl, State>(program, context);
    clReleaseProgram(program);
    return bundle;
  }

  sycl::kernel kernel(const char* name) const {
    return kernel_in(bundle_of<bundle_state::executable>(program_of()), name);
  }

  void add(const sycl::kernel& adder, sycl::buffer<int>& buffer, int step) {
    queue.submit([&](sycl::handler& group) {
      group.set_args(sycl::accessor(buffer, group), step);
      group.parallel_for(buffer.get_range(), adder);
    });
  }

  void multiply(sycl::buffer<int>& buffer, int factor) {
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor all(buffer, group);
      group.parallel_for(buffer.get_range(), [=](sycl::id<1> i) { all[i] *= factor; });
    });
  }

  const sycl::device device;
  cl_device_id native_device = sycl::get_native<opencl>(device);
  cl_context native_context =
      GetParam() ? clCreateContext(nullptr, 1, &native_device, nullptr, nullptr, nullptr)
                 : sycl::get_native<opencl>(sycl::context(device));
  const sycl::context context = sycl::make_context<opencl>(native_context);
  sycl::queue queue{context, device};
  Four data{1, 2, 3, 4};
};

INSTANTIATE_TEST_SUITE_P(OwnContext, Interop, testing::Bool());
using InOurContext = Interop;
INSTANTIATE_TEST_SUITE_P(OwnContext, InOurContext, testing::Values(false));

TEST_P(Interop, AQueueHoldsItsNativeQueueAndGivesItToHostTasks) {
  cl_command_queue native =
      clCreateCommandQueueWithProperties(native_context, native_device, nullptr, nullptr);
  {
    sycl::queue made = sycl::make_queue<opencl>(native, context);
    EXPECT_TRUE(made.is_in_order());
    EXPECT_EQ(get_reference_count(native), 2U);
    EXPECT_EQ(sycl::get_native<opencl>(made), native);
    EXPECT_EQ(get_reference_count(native), 3U);
    clReleaseCommandQueue(native);
    made.submit([&](sycl::handler& group) {
      group.host_task([&](sycl::interop_handle handle) {
        EXPECT_EQ(handle.get_native_queue<opencl>(), native);
        EXPECT_EQ(handle.get_native_context<opencl>(), native_context);
      });
    });
    made.wait_and_throw();
  }
  EXPECT_EQ(get_reference_count(native), 1U);
  clReleaseCommandQueue(native);
}

TEST_P(Interop, NativeKernelsAndOursShareABuffer) {
  {
    sycl::buffer buffer(data);
    const sycl::kernel adder = kernel("add");
    add(adder, buffer, 10);
    multiply(buffer, 2);
    add(adder, buffer, 1);
  }
  EXPECT_EQ(data, (Four{23, 25, 27, 29}));
}

TEST_P(Interop, ANativeKernelInAGraphTakesDynamicParametersAndRanges) {
  namespace experimental = sycl::ext::oneapi::experimental;
  namespace option = experimental::property::graph;
  {
    sycl::buffer buffer(data);
    experimental::command_graph graph(queue, option::assume_buffer_outlives_graph());
    experimental::dynamic_parameter step(graph, 10);
    experimental::node node = graph.add([&](sycl::handler& group) {
      group.set_args(sycl::accessor(buffer, group), step);
      group.parallel_for(buffer.get_range(), kernel("add"));
    });
    auto executable = graph.finalize(option::updatable());
    queue.ext_oneapi_graph(executable);
    step.update(100);
    node.update_range(sycl::range(2));
    executable.update(node);
    queue.ext_oneapi_graph(executable);
  }
  EXPECT_EQ(data, (Four{111, 112, 13, 14}));
}

TEST_P(Interop, ANativeKernelHasReversedDimensionsAndLocalMemory) {
  const sycl::kernel swap = kernel("swap");
  EXPECT_EQ(swap.get_info<sycl::info::kernel::num_args>(), 2U);
  EXPECT_EQ(swap.get_info<sycl::info::kernel_device_specific::compile_work_group_size>(device),
            sycl::range(1, 1, 2));
  EXPECT_GT(swap.get_info<sycl::info::kernel_device_specific::max_num_sub_groups>(device), 0U);
  {
    sycl::buffer buffer(data);
    queue.submit([&](sycl::handler& group) {
      group.set_args(sycl::accessor(buffer, group), sycl::local_accessor<int>(2, group));
      group.parallel_for(sycl::nd_range<2>({2, 2}, {1, 2}), swap);
    });
  }
  EXPECT_EQ(data, (Four{2, 1, 4, 3}));
}

TEST_P(Interop, OnlyAKernelInOurContextTakesOurUsm) {
  int* shared = sycl::malloc_shared<int>(1, queue);
  *shared = 1;
  const errc error = error_of([&] {
    queue.submit([&](sycl::handler& group) {
      group.set_args(shared, 5);
      group.single_task(kernel("add"));
    });
  });
  queue.wait();
  EXPECT_EQ(error, GetParam() ? errc::invalid : errc::success);
  EXPECT_EQ(*shared, GetParam() ? 1 : 6);
  sycl::free(shared, queue);
}

TEST_P(Interop, AKernelTakesUsmThatTheProgramHasAllocated) {
  cl_platform_id platform = sycl::get_native<opencl>(device.get_platform());
  const auto allocate = reinterpret_cast<decltype(&clHostMemAllocINTEL)>(
      clGetExtensionFunctionAddressForPlatform(platform, "clHostMemAllocINTEL"));
  const auto release = reinterpret_cast<decltype(&clMemFreeINTEL)>(
      clGetExtensionFunctionAddressForPlatform(platform, "clMemFreeINTEL"));
  int* own = new (allocate(native_context, nullptr, sizeof(int), 0, nullptr)) int(1);
  queue.submit([&](sycl::handler& group) {
    group.set_args(own, 5);
    group.single_task(kernel("add"));
  });
  queue.wait_and_throw();
  EXPECT_EQ(*own, 6);
  release(native_context, own);
}

TEST_P(Interop, ALaunchHoldsTheMemoryObjectsThatItWasGiven) {
  cl_mem memory = clCreateBuffer(native_context, CL_MEM_COPY_HOST_PTR, sizeof data, &data, nullptr);
  cl_event start = clCreateUserEvent(native_context, nullptr);
  queue.submit([&](sycl::handler& group) {
    group.depends_on(sycl::make_event<opencl>({start}, context));
    group.set_args(memory, 5);
    group.single_task(kernel("add"));
  });
  EXPECT_EQ(get_reference_count(memory), 2U);
  clReleaseMemObject(memory);
  clSetUserEventStatus(start, CL_COMPLETE);
  clReleaseEvent(start);
}

TEST_P(Interop, ABadLaunchThrowsFromSubmit) {
  const sycl::kernel adder = kernel("add");
  const auto error_in = [&](auto body) { return error_of([&] { queue.submit(body); }); };
  EXPECT_EQ(errc::kernel_argument, error_in([&](sycl::handler& group) {
              group.set_arg(2, 0);
              group.single_task(adder);
            }));
  EXPECT_EQ(errc::nd_range, error_in([&](sycl::handler& group) {
              group.parallel_for(sycl::nd_range<1>(5, 2), adder);
            }));
  EXPECT_EQ(errc::invalid, error_in([&](sycl::handler& group) {
              group.set_arg(0, 0);
              group.single_task([] {});
            }));
}

TEST_P(Interop, AHostTaskGetsABufferAsAMemoryObject) {
  {
    sycl::buffer buffer(data);
    multiply(buffer, 3);
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor tail(buffer, group, sycl::range(2), sycl::id(2));
      group.host_task([=](sycl::interop_handle handle) {
        cl_mem whole = handle.get_native_mem<opencl>(tail).at(0);
        clEnqueueCopyBuffer(handle.get_native_queue<opencl>(), whole, whole, 0, 3 * sizeof(int),
                            sizeof(int), 0, nullptr, nullptr);
      });
    });
    multiply(buffer, 2);
  }
  EXPECT_EQ(data, (Four{6, 12, 18, 6}));
}

TEST_P(Interop, ABufferTakesItsContentsOnceAvailableAndGivesThemBack) {
  cl_command_queue own = sycl::get_native<opencl>(queue);
  cl_mem hidden =
      clCreateBuffer(native_context, CL_MEM_HOST_NO_ACCESS, sizeof data, nullptr, nullptr);
  cl_mem open = clCreateBuffer(native_context, CL_MEM_COPY_HOST_PTR, sizeof data, &data, nullptr);
  cl_event filled = clCreateUserEvent(native_context, nullptr);
  {
    auto buffer = sycl::make_buffer<opencl, int>(hidden, context,
                                                 sycl::make_event<opencl>({filled}, context));
    EXPECT_EQ(sycl::get_native<opencl>(buffer), std::vector{hidden});
    clReleaseMemObject(hidden);
    multiply(buffer, 5);
    clEnqueueCopyBuffer(own, open, hidden, 0, 0, sizeof data, 0, nullptr, nullptr);
    clFinish(own);
    clSetUserEventStatus(filled, CL_COMPLETE);
  }
  clEnqueueCopyBuffer(own, hidden, open, 0, 0, sizeof data, 0, nullptr, nullptr);
  clEnqueueReadBuffer(own, open, CL_TRUE, 0, sizeof data, &data, 0, nullptr, nullptr);
  EXPECT_EQ(data, (Four{5, 10, 15, 20}));
  clReleaseEvent(filled);
  clReleaseMemObject(open);
  clReleaseMemObject(hidden);
  clReleaseCommandQueue(own);
}

TEST_P(Interop, EventsHoldBackCommandsBothWays) {
  cl_event first = clCreateUserEvent(native_context, nullptr);
  cl_event second = clCreateUserEvent(native_context, nullptr);
  const sycl::event both = sycl::make_event<opencl>({first, second}, context);
  const sycl::event copied = queue.memcpy(&data[0], &data[3], sizeof(int), both);
  cl_event done = sycl::get_native<opencl>(copied).at(0);
  cl_context owner = nullptr;
  clGetEventInfo(done, CL_EVENT_CONTEXT, sizeof(void*), static_cast<void*>(&owner), nullptr);
  EXPECT_EQ(owner, native_context);

  clSetUserEventStatus(first, CL_COMPLETE);
  EXPECT_NE(status_of(done), CL_COMPLETE);
  data[3] = 9;
  clSetUserEventStatus(second, CL_COMPLETE);
  EXPECT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
  EXPECT_EQ(data[0], 9);
  for (cl_event event : {first, second, done}) clReleaseEvent(event);
}

TEST_P(Interop, ACommandInTheSameQueueCanWaitForAnEventOfOurs) {
  const sycl::kernel adder = kernel("add");
  cl_command_queue own = sycl::get_native<opencl>(queue);
  cl_mem memory = clCreateBuffer(native_context, CL_MEM_COPY_HOST_PTR, sizeof data, &data, nullptr);
  const sycl::event slow = queue.submit([](sycl::handler& group) {
    group.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  });
  const sycl::event added = queue.submit([&](sycl::handler& group) {
    group.depends_on(slow);
    group.set_args(memory, 10);
    group.parallel_for(sycl::range(4), adder);
  });
  cl_event done = sycl::get_native<opencl>(added).at(0);
  clEnqueueReadBuffer(own, memory, CL_TRUE, 0, sizeof data, &data, 1, &done, nullptr);
  EXPECT_EQ(data, (Four{11, 12, 13, 14}));
  clReleaseEvent(done);
  clReleaseMemObject(memory);
  clReleaseCommandQueue(own);
}

TEST_P(InOurContext, ANativeKernelHasItsPlaceInTheNativeQueue) {
  const sycl::kernel adder = kernel("add");
  cl_command_queue own = sycl::get_native<opencl>(queue);
  cl_mem memory = clCreateBuffer(native_context, CL_MEM_COPY_HOST_PTR, sizeof data, &data, nullptr);
  for (int round = 1; round <= 10; ++round) {
    queue.submit([&](sycl::handler& group) {
      group.set_args(memory, 1);
      group.single_task(adder);
    });
    clEnqueueReadBuffer(own, memory, CL_TRUE, 0, sizeof data, &data, 0, nullptr, nullptr);
    EXPECT_EQ(data[0], 1 + round);
  }
  clReleaseMemObject(memory);
  clReleaseCommandQueue(own);
}

TEST_P(Interop, ANativeEventIsCompleteIfOursWas) {
  const sycl::event copied = queue.memcpy(&data[0], &data[3], sizeof(int));
  copied.wait();
  cl_event done = sycl::get_native<opencl>(copied).at(0);
  EXPECT_EQ(status_of(done), CL_COMPLETE);
  clReleaseEvent(done);
}

TEST_P(Interop, ACommandBehindAHostAccessorHasANativeEvent) {
  sycl::buffer buffer(data);
  std::optional<sycl::host_accessor<int>> held(buffer);
  cl_event done = sycl::get_native<opencl>(queue.submit([&](sycl::handler& group) {
                    group.fill(sycl::accessor(buffer, group), 7);
                  })).at(0);
  EXPECT_NE(status_of(done), CL_COMPLETE);
  held.reset();
  EXPECT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
  clReleaseEvent(done);
}

TEST_P(Interop, AFailedEventIsAnAsynchronousErrorWithItsCode) {
  std::int32_t code = 0;
  const auto on_error = [&](const sycl::exception_list& errors) {
    try {
      std::rethrow_exception(*errors.begin());
    } catch (const sycl::exception& error) {
      code = sycl::opencl::get_error_code(error);
    }
  };
  cl_event native = clCreateUserEvent(native_context, nullptr);
  const sycl::event event =
      sycl::make_event<opencl>({native}, sycl::make_context<opencl>(native_context, on_error));
  clSetUserEventStatus(native, -77);
  event.wait_and_throw();
  EXPECT_EQ(code, -77);
  clReleaseEvent(native);
}

TEST_P(Interop, ProgramsGoThroughTheStatesOfABundle) {
  const auto caller = bundle_of<bundle_state::input>(
      program_of("int seven(); kernel void add(global int* to, int step) { *to += seven(); }"));
  const auto callee = bundle_of<bundle_state::object>(program_of("int seven() { return 7; }"));
  EXPECT_FALSE(caller.empty());
  const sycl::kernel adder = kernel_in(sycl::link({sycl::compile(caller), callee}), "add");
  {
    sycl::buffer buffer(data.data(), sycl::range(1));
    add(adder, buffer, 0);
  }
  EXPECT_EQ(data[0], 8);

  cl_kernel native = sycl::get_native<opencl>(adder);
  const auto again = sycl::opencl::create_bundle(context, {device}, std::vector{native});
  clReleaseKernel(native);
  EXPECT_EQ(again, adder.get_kernel_bundle());
  cl_program built = sycl::get_native<opencl>(again).at(0);
  EXPECT_EQ(error_of([&] { bundle_of<bundle_state::object>(built); }), errc::invalid);
  clReleaseProgram(built);
}

TEST_P(Interop, AProgramThatDoesNotBuildGivesItsLog) {
  cl_program program = program_of("kernel void wrong() { undeclared = 1; }");
  try {
    sycl::opencl::create_bundle<bundle_state::executable>(context, {device}, {program});
    ADD_FAILURE();
  } catch (const sycl::exception& error) {
    EXPECT_EQ(error.code(), errc::build);
    EXPECT_EQ(sycl::opencl::get_error_code(error), CL_BUILD_PROGRAM_FAILURE);
    EXPECT_NE(std::string(error.what()).find("undeclared"), std::string::npos);
  }
  clReleaseProgram(program);
}

TEST_P(Interop, ObjectsOfAnotherContextAreRefused) {
  cl_context other = clCreateContext(nullptr, 1, &native_device, nullptr, nullptr, nullptr);
  cl_mem memory = clCreateBuffer(other, 0, 4, nullptr, nullptr);
  EXPECT_EQ(error_of([&] { sycl::make_buffer<opencl, int>(memory, context); }), errc::invalid);
  EXPECT_EQ(error_of([&] { sycl::make_queue<opencl>(nullptr, context); }), errc::invalid);
  sycl::queue elsewhere(sycl::make_context<opencl>(other), device);
  EXPECT_EQ(error_of([&] {
              elsewhere.submit([&](sycl::handler& group) { group.single_task(kernel("add")); });
            }),
            errc::invalid);
  clReleaseMemObject(memory);
  clReleaseContext(other);
}

class Doubling;

TEST(OurKernels, HaveNativeKernelsAndPointers) {
  sycl::queue queue;
  Four data{1, 2, 3, 4};
  {
    sycl::buffer buffer(data);
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor all(buffer, group);
      group.parallel_for<Doubling>(4,
                                   [=](std::size_t i) { sycl::get_native<opencl>(all)[i] *= 2; });
    });
  }
  EXPECT_EQ(data, (Four{2, 4, 6, 8}));

  const auto bundle =
      sycl::get_kernel_bundle<Doubling, bundle_state::executable>(queue.get_context());
  cl_kernel native = sycl::get_native<opencl>(bundle.get_kernel<Doubling>());
  cl_program program = nullptr;
  clGetKernelInfo(native, CL_KERNEL_PROGRAM, sizeof(void*), static_cast<void*>(&program), nullptr);
  EXPECT_EQ(sycl::get_native<opencl>(bundle), std::vector{program});
  clReleaseProgram(program);
  clReleaseKernel(native);
}

TEST(Devices, TellTheirExtensionsAndVersions) {
  const sycl::device device;
  EXPECT_EQ(SYCL_BACKEND_OPENCL, 1);
  EXPECT_TRUE(sycl::opencl::has_extension(device, "cl_khr_il_program"));
  EXPECT_FALSE(sycl::opencl::has_extension(device, "cl_khr_il"));
  EXPECT_TRUE(sycl::opencl::has_extension(device.get_platform(), "cl_khr_icd"));
  EXPECT_EQ(device.get_info<sycl::info::device::version>().find("OpenCL "), 0U);
  EXPECT_EQ(device.get_platform().get_info<sycl::info::platform::version>().find("OpenCL "), 0U);
}

} // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
