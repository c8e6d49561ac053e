// The native objects behind SYCL's: get_native, make_*, and the interop_handle of a host task.
#pragma once

#include <cliffless/opencl_handles.hpp>
#include <sycl/accessor.hpp>
#include <sycl/queue.hpp>

// What CUstream and CUcontext point to.
struct CUstream_st;
struct CUctx_st;

CLIFFLESS_BEGIN_SYCL

namespace detail {

template <backend Backend, typename Object> struct Native {};
template <typename T, int Dimensions, typename Allocator>
struct Native<backend::ext_cliffless_cpu, buffer<T, Dimensions, Allocator>> {
  using Type = T*;
};
template <typename T, int Dimensions, typename Allocator>
struct Native<backend::ext_oneapi_cuda, buffer<T, Dimensions, Allocator>> {
  using Type = unsigned long long; ///< CUdeviceptr.
};
template <> struct Native<backend::ext_oneapi_cuda, device> {
  using Type = int; ///< CUdevice.
};
template <> struct Native<backend::ext_oneapi_cuda, context> {
  using Type = CUctx_st*;
};
template <> struct Native<backend::ext_oneapi_cuda, queue> {
  using Type = CUstream_st*;
};

template <> struct Native<backend::opencl, platform> {
  using Type = _cl_platform_id*;
};
template <> struct Native<backend::opencl, device> {
  using Type = _cl_device_id*;
};
template <> struct Native<backend::opencl, context> {
  using Type = _cl_context*;
};
template <> struct Native<backend::opencl, queue> {
  using Type = _cl_command_queue*;
};

/// A handle travels as an integer, whether it is a number or a pointer.
template <typename Handle> Handle as_handle(std::intptr_t bits) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<Handle>(bits);
  else
    return static_cast<Handle>(bits);
}

// These throw errc::backend_mismatch unless the object belongs to `expected`.
CLIFFLESS_API std::intptr_t native(backend expected, const platform& object);
CLIFFLESS_API std::intptr_t native(backend expected, const device& object);
CLIFFLESS_API std::intptr_t native(backend expected, const context& object);
CLIFFLESS_API std::intptr_t native(backend expected, const queue& object);

/// Throws errc::invalid unless the object is one of our devices, or the primary context of one.
CLIFFLESS_API device device_of(int native_device);
CLIFFLESS_API device device_of(CUctx_st* native_context);
CLIFFLESS_API device device_of(_cl_platform_id* native_platform);
CLIFFLESS_API device device_of(_cl_device_id* native_device);
CLIFFLESS_API device device_of(_cl_context* native_context);

} // namespace detail

template <backend Backend> class backend_traits {
public:
  template <typename Object> using input_type = typename detail::Native<Backend, Object>::Type;
  template <typename Object> using return_type = typename detail::Native<Backend, Object>::Type;
};

template <backend Backend, typename Object>
using backend_input_t = typename backend_traits<Backend>::template input_type<Object>;
template <backend Backend, typename Object>
using backend_return_t = typename backend_traits<Backend>::template return_type<Object>;

/// The caller releases an OpenCL context or queue, as the specification says.
template <backend Backend, typename Object>
backend_return_t<Backend, Object> get_native(const Object& object) {
  return detail::as_handle<backend_return_t<Backend, Object>>(detail::native(Backend, object));
}

template <backend Backend>
platform make_platform(const backend_input_t<Backend, platform>& object) {
  return detail::device_of(object).get_platform();
}

template <backend Backend> device make_device(const backend_input_t<Backend, device>& object) {
  return detail::device_of(object);
}

template <backend Backend>
context make_context(const backend_input_t<Backend, context>& object, async_handler on_error = {}) {
  return context(detail::device_of(object), std::move(on_error));
}

/// While its host task runs, the device's native context is current. The task is complete once all
/// that it put in the native queue is.
class CLIFFLESS_API interop_handle {
public:
  interop_handle() = delete;

  backend get_backend() const noexcept;

  /// The start of the buffer, whatever the accessor's offset.
  template <backend Backend, typename DataT, int Dimensions, access_mode Mode, target Target,
            access::placeholder IsPlaceholder>
  auto
  get_native_mem(const accessor<DataT, Dimensions, Mode, Target, IsPlaceholder>& access) const {
    static_assert(Target == target::device || Target == target::constant_buffer,
                  "only an accessor for the device has native memory");
    using Result = typename detail::Native<Backend, buffer<DataT, 1, void>>::Type;
    return reinterpret_cast<Result>(memory(Backend, detail::Internals::state(access).binding()));
  }

  template <backend Backend> backend_return_t<Backend, queue> get_native_queue() const {
    return static_cast<backend_return_t<Backend, queue>>(stream(Backend));
  }
  template <backend Backend> backend_return_t<Backend, device> get_native_device() const {
    return get_native<Backend>(target_device());
  }
  template <backend Backend> backend_return_t<Backend, context> get_native_context() const {
    return static_cast<backend_return_t<Backend, context>>(device_context(Backend));
  }

private:
  friend struct detail::Internals;

  interop_handle(detail::Internals, const cliffless::InteropState* state) : state_(state) {}

  device target_device() const;
  void* memory(backend expected, const cliffless::Binding* binding) const;
  void* stream(backend expected) const;
  void* device_context(backend expected) const;

  const cliffless::InteropState* state_;
};

CLIFFLESS_END_SYCL
