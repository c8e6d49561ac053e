// What get_native and make_* need for OpenCL, and that back end's own functions.
#pragma once

#include <cliffless/opencl_handles.hpp>
#include <sycl/buffer.hpp>
#include <sycl/kernel_bundle.hpp>
#include <sycl/queue.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {

// Each result has a reference that the caller releases.
CLIFFLESS_API std::vector<_cl_event*> opencl_handles(const event& object);
CLIFFLESS_API _cl_kernel* opencl_handles(const kernel& object);
CLIFFLESS_API std::vector<_cl_program*> opencl_handles(const AnyBundle& object);
CLIFFLESS_API std::vector<_cl_mem*> opencl_handles(const cliffless::Buffer& object);
template <typename T, int Dimensions, typename Allocator>
std::vector<_cl_mem*> opencl_handles(const buffer<T, Dimensions, Allocator>& object) {
  return opencl_handles(*Internals::state(object));
}

CLIFFLESS_API context context_of(_cl_context* native, const async_handler& on_error);
CLIFFLESS_API queue queue_of(_cl_command_queue* native, const context& owner,
                             const async_handler& on_error);
CLIFFLESS_API event event_of(const std::vector<_cl_event*>& natives, const context& owner);
CLIFFLESS_API kernel kernel_of(_cl_kernel* native, const context& owner);
/// Brings the programs to that state, and throws `failure` if the driver cannot.
CLIFFLESS_API BundlePtr bundle_of(const std::vector<_cl_program*>& natives, bundle_state state,
                                  const context& owner, const std::vector<device>& devices,
                                  errc failure);

CLIFFLESS_API std::size_t byte_size_of(_cl_mem* native, const context& owner);
/// A new buffer gets its contents from there, and gives them back at its end.
CLIFFLESS_API void attach(cliffless::Buffer& buffer, _cl_mem* native, const event& available);

} // namespace detail

namespace opencl {

CLIFFLESS_API bool has_extension(const platform& owner, const std::string& extension);
CLIFFLESS_API bool has_extension(const device& owner, const std::string& extension);

#define CLIFFLESS_FOR_EACH_COUNTED(X)                                                              \
  X(_cl_device_id)                                                                                 \
  X(_cl_context) X(_cl_command_queue) X(_cl_event) X(_cl_mem) X(_cl_program) X(_cl_kernel)
#define CLIFFLESS_DECLARE(Object) CLIFFLESS_API std::uint32_t get_reference_count(Object* object);
CLIFFLESS_FOR_EACH_COUNTED(CLIFFLESS_DECLARE)
#undef CLIFFLESS_DECLARE

/// Zero unless a function of OpenCL caused the exception.
CLIFFLESS_API std::int32_t get_error_code(const exception& error);

template <bundle_state State>
kernel_bundle<State> create_bundle(const context& owner, const std::vector<device>& devices,
                                   const std::vector<_cl_program*>& programs) {
  return detail::Internals::wrap<kernel_bundle<State>>(
      detail::bundle_of(programs, State, owner, devices, errc::build));
}

CLIFFLESS_API kernel_bundle<bundle_state::executable>
create_bundle(const context& owner, const std::vector<device>& devices,
              const std::vector<_cl_kernel*>& kernels);

} // namespace opencl

CLIFFLESS_END_SYCL
