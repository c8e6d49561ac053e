// The calls that CUDA's driver API and HIP have in common, with the same parameters and constants.
// This folder is written against them, and each vendor's folder binds them to its own library.
#pragma once

#include "os/libraries.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace cliffless::gpu {

enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  deinitialized = 4, ///< The process is exiting, and the driver has already shut down.
  no_device = 100,
  ecc_uncorrectable = 214,
  invalid_code = 218,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  assertion_failed = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  unknown = 999,
};

enum class FunctionAttribute : int {
  max_threads_per_block = 0,
  static_shared_bytes = 1,
  stack_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
};

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_with_timing = 0, event_without_timing = 2;
inline constexpr unsigned host_portable_and_mapped = 1 | 2;

using DeviceHandle = int;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using PhysicalHandle = std::uint64_t;

struct Location {
  enum class Type : int { device = 1, host_node = 3 };

  Type type;
  int id;
};

struct PhysicalProperties {
  int is_pinned = 1, exportable_as = 0;
  Location location;
  std::uint64_t unused[2] = {};
};

struct AccessRight {
  Location user;
  int read_and_write = 3;
};

/// What a call returned, and the function's name for a message.
struct [[nodiscard]] Result {
  Status status;
  const char* function;
};

template <typename... Parameters> struct DriverFunction {
  Result operator()(Parameters... arguments) const { return {address(arguments...), name}; }

  const char* name = nullptr;
  Status (*address)(Parameters...) = nullptr;
};

class Driver {
public:
  /// Throws an Error that names the call and the cause, unless the call succeeded.
  void check(Result result) const;
  std::string describe(Result result) const;

  // Host and device share one address space, so a device pointer is a void* here.
  DriverFunction<Status, const char**> get_error_name;
  DriverFunction<Status, const char**> get_error_string;
  DriverFunction<int*> device_count;
  DriverFunction<ContextHandle*, DeviceHandle> retain_primary_context;
  DriverFunction<ContextHandle*> get_current_context;
  DriverFunction<ContextHandle> set_current_context;
  DriverFunction<std::size_t*, std::size_t*> memory_info;
  DriverFunction<void**, std::size_t> allocate;
  DriverFunction<void*> free;
  DriverFunction<void**, std::size_t, unsigned> allocate_host;
  DriverFunction<void*> free_host;
  DriverFunction<void*, std::size_t, unsigned> register_host;
  DriverFunction<void*> unregister_host;
  DriverFunction<PhysicalHandle*, std::size_t, const PhysicalProperties*, std::uint64_t>
      create_physical;
  DriverFunction<PhysicalHandle> release_physical;
  DriverFunction<void**, std::size_t, std::size_t, void*, std::uint64_t> reserve_addresses;
  DriverFunction<void*, std::size_t> free_addresses;
  DriverFunction<void*, std::size_t, std::size_t, PhysicalHandle, std::uint64_t> map;
  DriverFunction<void*, std::size_t> unmap;
  DriverFunction<void*, std::size_t, const AccessRight*, std::size_t> set_access;
  DriverFunction<void*, unsigned char, std::size_t, StreamHandle> memset_8;
  DriverFunction<void*, unsigned short, std::size_t, StreamHandle> memset_16;
  DriverFunction<void*, unsigned, std::size_t, StreamHandle> memset_32;
  DriverFunction<StreamHandle*, unsigned> create_stream;
  DriverFunction<StreamHandle> destroy_stream;
  DriverFunction<StreamHandle> query_stream;
  DriverFunction<StreamHandle> synchronize_stream;
  DriverFunction<StreamHandle, EventHandle, unsigned> stream_wait_event;
  DriverFunction<EventHandle*, unsigned> create_event;
  DriverFunction<EventHandle, StreamHandle> record_event;
  DriverFunction<EventHandle> query_event;
  DriverFunction<EventHandle> synchronize_event;
  DriverFunction<float*, EventHandle, EventHandle> elapsed_time;
  DriverFunction<ModuleHandle*, const void*> load_module;
  DriverFunction<FunctionHandle*, ModuleHandle, const char*> get_function;
  DriverFunction<int*, FunctionAttribute, FunctionHandle> get_function_attribute;
  DriverFunction<int*, FunctionHandle, int, std::size_t> resident_blocks;
  DriverFunction<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                 unsigned, StreamHandle, void**, void**>
      launch_kernel;
  /// Only other users of the driver make it necessary, so it may be missing.
  DriverFunction<> synchronize_context;

protected:
  /// `vendor` is for messages, and must be a literal.
  explicit Driver(std::string_view vendor) : vendor_(vendor) {}

  /// Throws unless the library has the function. Its symbol may have a suffix, for its version.
  template <typename... Parameters>
  void bind(DriverFunction<Parameters...>& function, const os::Library& library, const char* name,
            const char* suffix = "") const {
    function = {name, reinterpret_cast<decltype(function.address)>(
                          required_symbol(library, std::string(name) + suffix))};
  }

private:
  void* required_symbol(const os::Library& library, const std::string& symbol) const;

  std::string_view vendor_;
};

} // namespace cliffless::gpu
