// The native objects behind SYCL's: get_native, make_*, and the interop_handle of a host task.
#pragma once

#include <sycl/accessor.hpp>
#include <sycl/builtins/overloads.hpp>
#include <sycl/detail/opencl_interop.hpp>
#include <sycl/local_accessor.hpp>

// What CUstream and CUcontext point to.
struct CUstream_st;
struct CUctx_st;
// The same for hipStream_t and hipCtx_t.
struct ihipStream_t;
struct ihipCtx_t;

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

template <typename T, int Dimensions, typename Allocator>
struct Native<backend::ext_oneapi_hip, buffer<T, Dimensions, Allocator>> {
  using Type = void*; ///< hipDeviceptr_t.
};
template <> struct Native<backend::ext_oneapi_hip, device> {
  using Type = int; ///< hipDevice_t.
};
template <> struct Native<backend::ext_oneapi_hip, context> {
  using Type = ihipCtx_t*;
};
template <> struct Native<backend::ext_oneapi_hip, queue> {
  using Type = ihipStream_t*;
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
template <> struct Native<backend::opencl, event> {
  using Type = std::vector<_cl_event*>;
};
template <> struct Native<backend::opencl, kernel> {
  using Type = _cl_kernel*;
};
template <bundle_state State> struct Native<backend::opencl, kernel_bundle<State>> {
  using Type = std::vector<_cl_program*>;
  using Input = _cl_program*;
};
template <typename T, int Dimensions, typename Allocator>
struct Native<backend::opencl, buffer<T, Dimensions, Allocator>> {
  using Type = std::vector<_cl_mem*>;
  using Input = _cl_mem*;
};
template <typename T, int Dimensions, access_mode Mode, target Target,
          access::placeholder IsPlaceholder>
struct Native<backend::opencl, accessor<T, Dimensions, Mode, Target, IsPlaceholder>> {
  using Type = typename accessor<T, Dimensions, Mode, Target, IsPlaceholder>::value_type*;
};
template <typename T, int Dimensions>
struct Native<backend::opencl, local_accessor<T, Dimensions>> {
  using Type = T*;
};

template <typename Traits, typename = void> struct NativeInput {
  using Type = typename Traits::Type;
};
template <typename Traits> struct NativeInput<Traits, std::void_t<typename Traits::Input>> {
  using Type = typename Traits::Input;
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
CLIFFLESS_API device hip_device_of(int native_device);
CLIFFLESS_API device device_of(ihipCtx_t* native_context);
CLIFFLESS_API device device_of(_cl_platform_id* native_platform);
CLIFFLESS_API device device_of(_cl_device_id* native_device);

template <typename T, int Dimensions, access_mode Mode, typename Place>
auto* opencl_handles(const AccessorBase<T, Dimensions, Mode, Place>& object) {
  return static_cast<typename AccessorBase<T, Dimensions, Mode, Place>::value_type*>(
      Internals::state(object).address());
}

} // namespace detail

template <backend Backend> class backend_traits {
public:
  template <typename Object>
  using input_type = typename detail::NativeInput<detail::Native<Backend, Object>>::Type;
  template <typename Object> using return_type = typename detail::Native<Backend, Object>::Type;
};

template <backend Backend, typename Object>
using backend_input_t = typename backend_traits<Backend>::template input_type<Object>;
template <backend Backend, typename Object>
using backend_return_t = typename backend_traits<Backend>::template return_type<Object>;

/// The caller releases what it gets from OpenCL, as the specification says.
template <backend Backend, typename Object>
backend_return_t<Backend, Object> get_native(const Object& object) {
  if constexpr (Backend != backend::opencl ||
                detail::builtins::is_one_of<Object, platform, device, context, queue>)
    return detail::as_handle<backend_return_t<Backend, Object>>(detail::native(Backend, object));
  else
    return detail::opencl_handles(object);
}

template <backend Backend>
platform make_platform(const backend_input_t<Backend, platform>& object) {
  return detail::device_of(object).get_platform();
}

template <backend Backend> device make_device(const backend_input_t<Backend, device>& object) {
  if constexpr (Backend == backend::ext_oneapi_hip)
    return detail::hip_device_of(object);
  else
    return detail::device_of(object);
}

template <backend Backend>
context make_context(const backend_input_t<Backend, context>& object, async_handler on_error = {}) {
  if constexpr (Backend == backend::opencl)
    return detail::context_of(object, on_error);
  else
    return context(detail::device_of(object), std::move(on_error));
}

// The rest are only for OpenCL.

template <backend Backend>
queue make_queue(const backend_input_t<Backend, queue>& object, const context& owner,
                 const async_handler& on_error = {}) {
  return detail::queue_of(object, owner, on_error);
}

template <backend Backend>
event make_event(const backend_input_t<Backend, event>& object, const context& owner) {
  return detail::event_of(object, owner);
}

template <backend Backend, typename T, int Dimensions = 1,
          typename Allocator = buffer_allocator<std::remove_const_t<T>>>
buffer<T, Dimensions, Allocator>
make_buffer(const backend_input_t<Backend, buffer<T, Dimensions, Allocator>>& object,
            const context& owner, const event& available = {}) {
  static_assert(Dimensions == 1, "a native buffer has one dimension");
  buffer<T, 1, Allocator> result(range<1>(detail::byte_size_of(object, owner) / sizeof(T)));
  detail::attach(*detail::Internals::state(result), object, available);
  return result;
}

template <backend Backend>
kernel make_kernel(const backend_input_t<Backend, kernel>& object, const context& owner) {
  return detail::kernel_of(object, owner);
}

template <backend Backend, bundle_state State>
kernel_bundle<State>
make_kernel_bundle(const backend_input_t<Backend, kernel_bundle<State>>& object,
                   const context& owner) {
  return detail::Internals::wrap<kernel_bundle<State>>(
      detail::bundle_of({object}, State, owner, owner.get_devices(), errc::invalid));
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
    const cliffless::Binding* binding = detail::Internals::state(access).binding();
    if constexpr (Backend == backend::opencl)
      return opencl_memory(binding);
    else
      return reinterpret_cast<Result>(memory(Backend, binding));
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
  std::vector<_cl_mem*> opencl_memory(const cliffless::Binding* binding) const;
  void* stream(backend expected) const;
  void* device_context(backend expected) const;

  const cliffless::InteropState* state_;
};

CLIFFLESS_END_SYCL
