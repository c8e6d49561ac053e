// A libOpenCL.so.1 that presents the devices of the loader in STRICT_REAL_LOADER as discrete GPUs,
// and refuses what the driver of such a card refuses or does not survive. STRICT_ON_LOAD makes it
// `crash`, `hang` or `exit` when it is loaded, and STRICT_LOG names a file that gets a line then.
#include "devices/opencl/api.hpp"

#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <unistd.h>

namespace {

using std::size_t;

constexpr size_t largest_group = 256, most_parameter_bytes = 2048;
constexpr cl_ulong largest_allocation = 64 << 20, local_memory_bytes = 64 << 10;
constexpr std::array<size_t, 2> sub_group_sizes = {8, 16};

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

[[gnu::constructor]] void on_load() {
  std::ofstream(setting("STRICT_LOG"), std::ios::app) << "loaded\n";
  const std::string_view behaviour = setting("STRICT_ON_LOAD");
  if (behaviour == "crash") std::raise(SIGSEGV);
  if (behaviour == "exit") std::exit(0);
  if (behaviour == "hang") sleep(600);
}

void* real_symbol(const char* name) {
  static void* const library = dlopen(setting("STRICT_REAL_LOADER"), RTLD_NOW);
  return dlsym(library, name);
}
#define REAL(function) reinterpret_cast<decltype(&function)>(real_symbol(#function))

/// The runtime has one platform.
void* real_extension(const char* name) {
  cl_platform_id platform = nullptr;
  REAL(clGetPlatformIDs)(1, &platform, nullptr);
  return REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}
#define EXTENSION(function) reinterpret_cast<decltype(&function)>(real_extension(#function))

cl_int refuse(cl_int status, const char* what) {
  std::fprintf(stderr, "the strict loader refuses %s\n", what);
  return status;
}

std::nullptr_t refuse(cl_int* result, cl_int status, const char* what) {
  refuse(status, what);
  if (result) *result = status;
  return nullptr;
}

struct Answer {
  cl_int operator()(const auto& value) const { return bytes(&value, sizeof value); }
  cl_int text(const std::string& value) const { return bytes(value.c_str(), value.size() + 1); }
  cl_int bytes(const void* value, size_t size) const {
    if (to && room < size) return CL_INVALID_VALUE;
    if (to) std::memcpy(to, value, size);
    if (needed) *needed = size;
    return CL_SUCCESS;
  }

  size_t room;
  void* to;
  size_t* needed;
};

cl_int device_info(cl_device_id device, cl_device_info question, size_t room, void* to,
                   size_t* needed) {
  const Answer answer{room, to, needed};
  switch (question) {
  case CL_DEVICE_NAME: return answer.text("Strict card");
  case CL_DEVICE_TYPE: return answer(cl_device_type{CL_DEVICE_TYPE_GPU});
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer(cl_bool{CL_FALSE});
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: return answer(largest_group);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES:
    return answer(std::array{largest_group, largest_group, largest_group});
  case CL_DEVICE_MAX_PARAMETER_SIZE: return answer(most_parameter_bytes);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer(largest_allocation);
  case CL_DEVICE_LOCAL_MEM_SIZE: return answer(local_memory_bytes);
  case CL_DEVICE_SUB_GROUP_SIZES_INTEL: return answer(sub_group_sizes);
  case CL_DEVICE_EXTENSIONS: {
    std::array<char, 16384> all{};
    REAL(clGetDeviceInfo)(device, question, all.size(), all.data(), nullptr);
    std::string names = all.data();
    for (const std::string_view hidden : {"cl_khr_fp64", setting("STRICT_HIDDEN_EXTENSION")})
      for (size_t at = 0; !hidden.empty() && (at = names.find(hidden)) != std::string::npos;)
        names.erase(at, hidden.size());
    return answer.text(names);
  }
  default: return REAL(clGetDeviceInfo)(device, question, room, to, needed);
  }
}

cl_int work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info question,
                       size_t room, void* to, size_t* needed) {
  return question == CL_KERNEL_WORK_GROUP_SIZE
             ? Answer{room, to, needed}(largest_group)
             : REAL(clGetKernelWorkGroupInfo)(kernel, device, question, room, to, needed);
}

cl_program create_program(cl_context context, const void* code, size_t bytes, cl_int* status) {
  constexpr cl_uint header_words = 5, op_execution_mode = 16, op_capability = 17, float64 = 10,
                    subgroup_size = 35;
  std::vector<cl_uint> words(bytes / sizeof(cl_uint));
  std::memcpy(words.data(), code, std::span(words).size_bytes());
  for (size_t at = header_words; at < words.size(); at += std::max(words[at] >> 16, 1U)) {
    const cl_uint operation = words[at] & 0xFFFF;
    if (operation == op_capability && words.at(at + 1) == float64)
      return refuse(status, CL_INVALID_VALUE, "the capability Float64");
    if (operation == op_execution_mode && words.at(at + 2) == subgroup_size &&
        std::ranges::count(sub_group_sizes, words.at(at + 3)) == 0)
      return refuse(status, CL_INVALID_VALUE, "this size of sub-group");
  }
  return REAL(clCreateProgramWithIL)(context, code, bytes, status);
}

/// Cliffless releases no kernel, so a handle is never used again.
struct KernelState {
  std::map<cl_uint, size_t> parameter_bytes;
  std::map<cl_kernel_exec_info, cl_bool> flags;
  size_t local_bytes = 0;
};

std::mutex mutex;
auto& states = *new std::map<cl_kernel, KernelState>;

auto with_state(cl_kernel kernel, const auto& use) {
  const std::lock_guard lock(mutex);
  return use(states[kernel]);
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  if (bytes == 0) return refuse(CL_INVALID_ARG_SIZE, "an empty parameter");
  with_state(kernel, [&](KernelState& state) {
    state.parameter_bytes[index] = value ? bytes : sizeof(void*);
    if (!value) state.local_bytes = bytes;
  });
  return REAL(clSetKernelArg)(kernel, index, bytes, value);
}

cl_int set_pointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  with_state(kernel, [&](KernelState& state) { state.parameter_bytes[index] = sizeof pointer; });
  return EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, index, pointer);
}

cl_int set_flag(cl_kernel kernel, cl_kernel_exec_info flag, size_t bytes, const void* value) {
  if (bytes != sizeof(cl_bool)) return refuse(CL_INVALID_VALUE, "a flag that is no cl_bool");
  with_state(kernel, [&](KernelState& state) { std::memcpy(&state.flags[flag], value, bytes); });
  return REAL(clSetKernelExecInfo)(kernel, flag, bytes, value);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint count, const cl_event* awaited,
              cl_event* event) {
  KernelState state = with_state(kernel, [](const KernelState& known) { return known; });
  for (const cl_kernel_exec_info flag : {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL})
    if (!state.flags[flag]) return refuse(CL_INVALID_OPERATION, "undeclared indirect access");
  size_t bytes = 0, items = 1;
  for (const auto& parameter : state.parameter_bytes) bytes += parameter.second;
  if (bytes > most_parameter_bytes) return refuse(CL_OUT_OF_RESOURCES, "so many parameter bytes");
  if (state.local_bytes > local_memory_bytes)
    return refuse(CL_OUT_OF_RESOURCES, "so much local memory");
  for (cl_uint axis = 0; local && axis < axes; ++axis) items *= local[axis];
  if (items == 0 || items > largest_group)
    return refuse(CL_INVALID_WORK_GROUP_SIZE, "this size of work-group");
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, global, local, count, awaited,
                                      event);
}

void* allocate(auto function, size_t bytes, cl_uint alignment, cl_int* status, auto... owners) {
  if (bytes == 0 || bytes > largest_allocation)
    return refuse(status, CL_INVALID_BUFFER_SIZE, "this size of allocation");
  if (alignment > sizeof(cl_long16)) return refuse(status, CL_INVALID_VALUE, "this alignment");
  return function(owners..., bytes, alignment, status);
}

void* allocate_host(cl_context context, const cl_mem_properties_intel* properties, size_t bytes,
                    cl_uint alignment, cl_int* status) {
  return allocate(EXTENSION(clHostMemAllocINTEL), bytes, alignment, status, context, properties);
}

template <bool is_shared>
void* allocate_on(cl_context context, cl_device_id device,
                  const cl_mem_properties_intel* properties, size_t bytes, cl_uint alignment,
                  cl_int* status) {
  return allocate(is_shared ? EXTENSION(clSharedMemAllocINTEL) : EXTENSION(clDeviceMemAllocINTEL),
                  bytes, alignment, status, context, device, properties);
}

void* replacement(std::string_view name);

void* find_extension(cl_platform_id, const char* name) {
  void* const own = replacement(name);
  return own ? own : real_extension(name);
}

void* replacement(std::string_view name) {
#define REPLACE(function, own)                                                                     \
  if (name == #function) return reinterpret_cast<void*>(decltype(&function){own})
  REPLACE(clGetDeviceInfo, device_info);
  REPLACE(clGetKernelWorkGroupInfo, work_group_info);
  REPLACE(clCreateProgramWithIL, create_program);
  REPLACE(clSetKernelArg, set_argument);
  REPLACE(clSetKernelArgMemPointerINTEL, set_pointer);
  REPLACE(clSetKernelExecInfo, set_flag);
  REPLACE(clEnqueueNDRangeKernel, launch);
  REPLACE(clHostMemAllocINTEL, allocate_host);
  REPLACE(clDeviceMemAllocINTEL, allocate_on<false>);
  REPLACE(clSharedMemAllocINTEL, allocate_on<true>);
  REPLACE(clGetExtensionFunctionAddressForPlatform, find_extension);
  return nullptr;
}

} // namespace

// The dynamic linker asks find_<function> when the function is looked up.
#define EXPORT(function, ...)                                                                      \
  extern "C" void* find_##function() {                                                             \
    void* const own = replacement(#function);                                                      \
    return own ? own : real_symbol(#function);                                                     \
  }                                                                                                \
  extern "C" [[gnu::ifunc("find_" #function)]] decltype(function) function;
CLIFFLESS_OPENCL_FUNCTIONS(EXPORT)
