// The devices, in the groups in which SYCL presents them.
#pragma once

#include "memory/allocations.hpp"

#include <cliffless/opencl_handles.hpp>
#include <sycl/aspect.hpp>
#include <sycl/property_list.hpp>

namespace cliffless {

struct Context;
class MemoryPool;

/// The devices that share a platform name. It lives as long as the process.
struct Platform {
  std::vector<Device*> devices;
  /// Queues that are given no context share this one, and so can share memory.
  std::shared_ptr<Context> default_context;
};

struct Context {
  /// Throws unless there are devices, all of one platform.
  Context(std::vector<Device*> devices, sycl::async_handler on_error,
          sycl::property_list properties);

  /// Throws unless the device is one of this context's.
  void check_member(const Device& device) const;

  const ContextId id;
  const std::vector<Device*> devices;
  const sycl::async_handler on_error;
  const sycl::property_list properties;
  std::shared_ptr<_cl_context> opencl_context; ///< The program's own, if it was made from one.
  std::map<const Device*, std::shared_ptr<MemoryPool>> default_pools; ///< MemoryPool guards them.
};

/// As available_devices(). If there is none, throws an exception that says why.
const std::vector<Device*>& usable_devices();
/// Of all devices, which starts every back end.
std::vector<const Platform*> platforms();
const Platform& platform_of(const Device& device);

/// It must agree with any_device_has and all_devices_have, which programs are compiled with.
bool has_aspect(const Device& device, sycl::aspect feature);

/// What is wrong with the devices that are missing, as the end of a sentence.
std::string explain_missing_devices();

} // namespace cliffless
