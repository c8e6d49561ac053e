// OpenCL's counted objects, in any context, as the program shares them with SYCL.
#pragma once

#include "devices/opencl/api.hpp"

#include <memory>
#include <span>

namespace cliffless::opencl {

/// Loads the library at the first call.
const Loader& loader();

/// One reference.
template <typename Object> using Ref = std::shared_ptr<Object>;

/// The functions for each type of object.
template <typename Object> struct Counting;
#define CLIFFLESS_COUNTING(Object, Name, Question)                                                 \
  template <> struct Counting<Object> {                                                            \
    static constexpr auto retain = &Loader::clRetain##Name;                                        \
    static constexpr auto release = &Loader::clRelease##Name;                                      \
    static Count count(Object* object) {                                                           \
      return loader().clGet##Name##Info.value<Count>(object, Question::reference_count);           \
    }                                                                                              \
  };
CLIFFLESS_COUNTING(_cl_device_id, Device, DeviceInfo)
CLIFFLESS_COUNTING(_cl_context, Context, ContextInfo)
CLIFFLESS_COUNTING(_cl_command_queue, CommandQueue, QueueInfo)
CLIFFLESS_COUNTING(_cl_event, Event, EventInfo)
CLIFFLESS_COUNTING(_cl_mem, MemObject, MemoryInfo)
CLIFFLESS_COUNTING(_cl_program, Program, ProgramInfo)
CLIFFLESS_COUNTING(_cl_kernel, Kernel, KernelObjectInfo)
#undef CLIFFLESS_COUNTING

/// Adds a reference, which the caller must release.
template <typename Object> Object* retained(Object* object) {
  (loader().*Counting<Object>::retain)(object);
  return object;
}

template <typename Object> std::vector<Object*> retained(const std::vector<Ref<Object>>& objects) {
  std::vector<Object*> handles;
  handles.reserve(objects.size());
  for (const Ref<Object>& object : objects) handles.push_back(retained(object.get()));
  return handles;
}

/// Takes over a reference.
template <typename Object> Ref<Object> adopt(Object* object) {
  return {object, [](Object* last) {
            if (!has_shut_down()) (loader().*Counting<Object>::release).unchecked(last);
          }};
}

template <typename Object> Ref<Object> share(Object* object) { return adopt(retained(object)); }

/// In order, and with profiling.
Ref<_cl_command_queue> create_queue(ContextHandle context, DeviceHandle device);

Ref<_cl_mem> create_buffer(ContextHandle context, std::span<const std::byte> contents);
// Both block, whatever the buffer's flags allow the host.
void read_buffer(MemoryHandle buffer, std::span<std::byte> to);
void write_buffer(MemoryHandle buffer, std::span<const std::byte> from);

/// The Error for a failure has the driver's log.
void compile_program(ProgramHandle program, std::span<const DeviceHandle> devices);
void build_program(ProgramHandle program, std::span<const DeviceHandle> devices,
                   const char* options = "");
Ref<_cl_program> link_programs(const std::vector<Ref<_cl_program>>& programs,
                               std::span<const DeviceHandle> devices);

} // namespace cliffless::opencl
