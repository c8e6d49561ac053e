#pragma once

#include <cliffless/host_work.hpp>
#include <cliffless/native_launch.hpp>
#include <sycl/detail/accessor_base.hpp>
#include <sycl/detail/graph_types.hpp>
#include <sycl/detail/kernel_entry.hpp>
#include <sycl/event.hpp>
#include <sycl/ext/oneapi/device_global/device_global.hpp>
#include <sycl/kernel.hpp>

namespace cliffless {
struct InteropState;
} // namespace cliffless

#define SYCL_EXT_ONEAPI_ENQUEUE_NATIVE_COMMAND 1
#define SYCL_EXT_ONEAPI_ENQUEUE_BARRIER 1
#define SYCL_EXT_ONEAPI_MEMCPY2D 1

CLIFFLESS_BEGIN_SYCL

class handler;
class interop_handle;

namespace ext::oneapi::experimental {
class node;
} // namespace ext::oneapi::experimental

namespace detail {

template <typename T, int Dimensions, access_mode Mode>
using AnyAccessor = AccessorBase<T, Dimensions, Mode, CommandPlace>;

/// `count * size`, or an exception if no object can be so large.
CLIFFLESS_API std::size_t byte_count(std::size_t count, std::size_t size);

template <typename Function> void call_group(void* function, handler& group) {
  (*static_cast<Function*>(function))(group);
}

} // namespace detail

/// The ranges of a parallel_for are spelled out so that integers and braced lists convert to them.
#define CLIFFLESS_FOR_EACH_RANGE(X) X(range<1>) X(range<2>) X(range<3>)

/// An accessor's five template parameters. Programs may spell out the last two, which do not
/// matter.
#define CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)                                         \
  typename T, int Dimensions, access_mode Mode, target = target::device,                           \
                                                access::placeholder = access::placeholder::false_t

class CLIFFLESS_API handler {
public:
  handler(const handler&) = delete;
  handler& operator=(const handler&) = delete;

  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  void require(const detail::AnyAccessor<T, Dimensions, Mode>& placeholder) {
    add_requirement(detail::Internals::state(placeholder).binding());
  }

  template <typename Accessor>
  void require(const ext::oneapi::experimental::dynamic_parameter<Accessor>& placeholder) {
    require_dynamic(placeholder);
  }

  void use_kernel_bundle(const kernel_bundle<bundle_state::executable>& bundle);

  template <auto& Id> void set_specialization_constant(detail::ConstantType<Id> value) {
    set_constant(&Id, detail::constant_value(value));
  }
  template <auto& Id> detail::ConstantType<Id> get_specialization_constant() {
    return detail::value_or_default<Id>(find_constant(&Id));
  }

  // These are for kernels that were made from native ones, and throw errc::invalid for any other.
  // But a dynamic_parameter may stand for an argument of any kernel.
  template <typename T> void set_arg(int index, T&& argument) {
    if constexpr (std::is_base_of_v<detail::DynamicParameter, std::decay_t<T>>)
      add_dynamic_argument(index, argument);
    else
      add_argument(argument_of(index, argument));
  }
  template <typename... Arguments> void set_args(Arguments&&... arguments) {
    [[maybe_unused]] int index = 0;
    (set_arg(index++, arguments), ...);
  }
  void single_task(const kernel& native) { set_native_launch(native, {}); }
#define CLIFFLESS_PARALLEL_FOR(Range)                                                              \
  void parallel_for(Range extent, const kernel& native) {                                          \
    set_native_launch(native, native_range(extent));                                               \
  }
  CLIFFLESS_FOR_EACH_RANGE(CLIFFLESS_PARALLEL_FOR)
#undef CLIFFLESS_PARALLEL_FOR
  template <int Dimensions>
  void parallel_for(detail::GivenRange<Dimensions> extent, const kernel& native) {
    set_native_launch(native, native_range(extent));
  }
  template <int Dimensions> void parallel_for(nd_range<Dimensions> extent, const kernel& native) {
    set_native_launch(native, native_range(extent));
  }

  void depends_on(const event& dependency);
  void depends_on(const std::vector<event>& dependencies);
  void depends_on(std::initializer_list<event> dependencies);

  template <typename Name = detail::Unnamed, typename Kernel>
  void single_task(const Kernel& kernel) {
    detail::launch_single_task(launcher<Name, Kernel>(), kernel);
  }

  // `rest` is the reductions, if any, and then the kernel.

#define CLIFFLESS_PARALLEL_FOR(Range)                                                              \
  template <typename Name = detail::Unnamed, typename... Rest>                                     \
  void parallel_for(Range extent, const Rest&... rest) {                                           \
    detail::launch_range(launcher<Name, Rest...>(), extent, rest...);                              \
  }                                                                                                \
  template <typename Name = detail::Unnamed, typename Kernel>                                      \
  void parallel_for(Range extent, const id<Range::dimensions>& offset, const Kernel& kernel) {     \
    detail::launch_offset_range(launcher<Name, Kernel>(), extent, offset, kernel);                 \
  }
  CLIFFLESS_FOR_EACH_RANGE(CLIFFLESS_PARALLEL_FOR)
#undef CLIFFLESS_PARALLEL_FOR

  // The same, for programs that spell out the dimensions.
  template <typename Name, int Dimensions, typename... Rest>
  void parallel_for(detail::GivenRange<Dimensions> extent, const Rest&... rest) {
    parallel_for<Name>(extent, rest...);
  }
  template <typename Name, typename Kernel, int Dimensions>
  void parallel_for(detail::GivenRange<Dimensions> extent, detail::GivenId<Dimensions> offset,
                    const Kernel& kernel) {
    parallel_for<Name>(extent, offset, kernel);
  }

  template <typename Name = detail::Unnamed, int Dimensions, typename... Rest>
  void parallel_for(nd_range<Dimensions> extent, const Rest&... rest) {
    detail::launch_nd_range(launcher<Name, Rest...>(), extent, rest...);
  }

  template <typename Name = detail::Unnamed, typename Kernel, int Dimensions>
  void parallel_for_work_group(range<Dimensions> groups, const Kernel& kernel) {
    detail::launch_hierarchical(launcher<Name, Kernel>(), groups, kernel);
  }
  template <typename Name = detail::Unnamed, typename Kernel, int Dimensions>
  void parallel_for_work_group(range<Dimensions> groups, range<Dimensions> group_size,
                               const Kernel& kernel) {
    detail::launch_hierarchical(launcher<Name, Kernel>(), groups, group_size, kernel);
  }

  template <typename Callable> void host_task(Callable&& callable) {
    const cliffless::HostTaskCapture capture;
    if constexpr (std::is_invocable_v<std::decay_t<Callable>&>)
      set_host_task(cliffless::make_host_work(std::forward<Callable>(callable)));
    else
      set_interop_task(cliffless::make_host_work<interop_handle>(std::forward<Callable>(callable)));
  }

  /// The callable takes an interop_handle, and puts asynchronous work into its native queue.
  template <typename Callable> void ext_codeplay_enqueue_native_command(Callable&& callable) {
    const cliffless::HostTaskCapture capture;
    set_native_command(cliffless::make_host_work<interop_handle>(std::forward<Callable>(callable)));
  }

  /// Later commands of the queue wait for all earlier ones, or for these events.
  void ext_oneapi_barrier();
  void ext_oneapi_barrier(const std::vector<event>& events);

  void ext_oneapi_graph(const detail::ExecutableGraph& graph);

  void memcpy(void* to, const void* from, std::size_t bytes);
  void memset(void* to, int value, std::size_t bytes);
  void prefetch(const void* address, std::size_t bytes);
  void mem_advise(const void* address, std::size_t bytes, int advice);

  template <typename T> void copy(const T* from, T* to, std::size_t count) {
    memcpy(to, from, detail::byte_count(count, sizeof(T)));
  }
  template <typename T> void fill(void* to, const T& pattern, std::size_t count) {
    set_fill(detail::Operands::of(to, detail::byte_count(count, sizeof(T))),
             std::addressof(pattern), sizeof(T));
  }

  // Rectangles. Pitches and widths count elements of T, or else bytes.

  void ext_oneapi_memcpy2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                           std::size_t width, std::size_t height);
  void ext_oneapi_memset2d(void* to, std::size_t pitch, int value, std::size_t width,
                           std::size_t height);
  template <typename T>
  void ext_oneapi_copy2d(const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch,
                         std::size_t width, std::size_t height) {
    set_copy(rectangle(to, to_pitch, width, height, sizeof(T)),
             rectangle(from, from_pitch, width, height, sizeof(T)));
  }
  template <typename T>
  void ext_oneapi_fill2d(void* to, std::size_t pitch, const T& pattern, std::size_t width,
                         std::size_t height) {
    set_fill(rectangle(to, pitch, width, height, sizeof(T)), std::addressof(pattern), sizeof(T));
  }

  template <typename T, typename Properties, detail::IfHostWrites<Properties> = 0>
  void memcpy(detail::device_global<T, Properties>& to, const void* from,
              std::size_t bytes = sizeof(T), std::size_t offset = 0) {
    memcpy(part_of(to, bytes, offset), from, bytes);
  }
  template <typename T, typename Properties, detail::IfHostReads<Properties> = 0>
  void memcpy(void* to, const detail::device_global<T, Properties>& from,
              std::size_t bytes = sizeof(T), std::size_t offset = 0) {
    memcpy(to, part_of(from, bytes, offset), bytes);
  }
  template <typename T, typename Properties, detail::IfHostWrites<Properties> = 0>
  void copy(const std::remove_all_extents_t<T>* from, detail::device_global<T, Properties>& to,
            std::size_t count = detail::element_count<T>, std::size_t first = 0) {
    memcpy(to, static_cast<const void*>(from), detail::byte_count(count, sizeof *from),
           detail::byte_count(first, sizeof *from));
  }
  template <typename T, typename Properties, detail::IfHostReads<Properties> = 0>
  void copy(const detail::device_global<T, Properties>& from,
            std::remove_const_t<std::remove_all_extents_t<T>>* to,
            std::size_t count = detail::element_count<T>, std::size_t first = 0) {
    memcpy(static_cast<void*>(to), from, detail::byte_count(count, sizeof *to),
           detail::byte_count(first, sizeof *to));
  }

  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode), typename To>
  void copy(const detail::AnyAccessor<T, Dimensions, Mode>& from, To* to) {
    static_assert(!std::is_const_v<To>, "the destination of a copy cannot be const");
    set_copy(detail::Operands::of(to, from.byte_size()), detail::Operands::of(from));
  }
  template <typename From, CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  void copy(const From* from, const detail::AnyAccessor<T, Dimensions, Mode>& to) {
    set_copy(destination(to), detail::Operands::of(from, to.byte_size()));
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode), typename To>
  void copy(const detail::AnyAccessor<T, Dimensions, Mode>& from, std::shared_ptr<To> to) {
    copy(from, to.get());
    keep_alive(std::move(to));
  }
  template <typename From, CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  void copy(std::shared_ptr<From> from, const detail::AnyAccessor<T, Dimensions, Mode>& to) {
    copy(from.get(), to);
    keep_alive(std::move(from));
  }
  template <CLIFFLESS_ACCESSOR_PARAMETERS(From, FromDimensions, FromMode),
            CLIFFLESS_ACCESSOR_PARAMETERS(To, ToDimensions, ToMode)>
  void copy(const detail::AnyAccessor<From, FromDimensions, FromMode>& from,
            const detail::AnyAccessor<To, ToDimensions, ToMode>& to) {
    set_copy(destination(to), detail::Operands::of(from));
  }

  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  void fill(const detail::AnyAccessor<T, Dimensions, Mode>& to,
            const std::remove_const_t<T>& value) {
    set_fill(destination(to), std::addressof(value), sizeof(T));
  }

  template <CLIFFLESS_ACCESSOR_PARAMETERS(T, Dimensions, Mode)>
  void update_host(const detail::AnyAccessor<T, Dimensions, Mode>& accessor) {
    set_update_host(detail::Internals::state(accessor).binding());
  }

private:
  friend struct detail::Internals;
  friend class ext::oneapi::experimental::node;
  template <typename T> friend class ext::oneapi::experimental::dynamic_parameter;

  template <typename Name> struct Launcher {
    using KernelName = Name;

    handler* group;
    void operator()(const detail::KernelLaunch& launch) const { group->set_launch(launch); }
  };

  /// A closure is put together on the stack, so one that is too large must be refused before that.
  template <typename Name, typename... Parts> Launcher<Name> launcher() {
    constexpr std::size_t bytes = (sizeof(Parts) + ...);
    if constexpr (bytes > largest_closure) refuse_closure(bytes);
    return {this};
  }
  static constexpr std::size_t largest_closure = std::size_t{7} << 20;
  [[noreturn]] static void refuse_closure(std::size_t bytes);

  handler(detail::Internals, cliffless::CommandGroup* state) : state_(state) {}

  template <typename T, int Dimensions, access_mode Mode>
  static cliffless::Operand destination(const detail::AnyAccessor<T, Dimensions, Mode>& to) {
    static_assert(Mode != access_mode::read, "the destination's accessor must be able to write");
    return detail::Operands::of(to);
  }

  cliffless::Operand rectangle(const void* address, std::size_t pitch, std::size_t width,
                               std::size_t height, std::size_t element_size);

  /// Where some bytes of a variable are on the device. Throws unless its value has them.
  template <typename T, typename Properties>
  void* part_of(const detail::device_global<T, Properties>& variable, std::size_t bytes,
                std::size_t offset) {
    return part_of({&variable, sizeof variable, alignof(decltype(variable))}, sizeof(T), bytes,
                   offset);
  }
  void* part_of(const cliffless::DeviceValue& variable, std::size_t value_size, std::size_t bytes,
                std::size_t offset);

  static std::vector<unsigned char> bytes_of(const void* value, std::size_t bytes) {
    const auto* first = static_cast<const unsigned char*>(value);
    return {first, first + bytes};
  }
  static cliffless::NativeArgument native_argument(int index, const void* value,
                                                   std::size_t bytes) {
    return {index, cliffless::NativeArgument::Kind::value, bytes, bytes_of(value, bytes)};
  }
  template <typename T, int Dimensions, access_mode Mode, typename Place>
  static cliffless::NativeArgument
  native_argument(int index, const detail::AccessorBase<T, Dimensions, Mode, Place>* access,
                  std::size_t bytes) {
    using Kind = cliffless::NativeArgument::Kind;
    return {index,
            std::is_same_v<Place, detail::LocalPlace> ? Kind::local_memory : Kind::accessor,
            access->byte_size(),
            bytes_of(access, bytes),
            nullptr,
            detail::Internals::state(*access).binding()};
  }
  template <typename T> static cliffless::NativeArgument argument_of(int index, const T& value) {
    if constexpr (std::is_pointer_v<std::decay_t<T>>) {
      const void* pointer = value;
      return {index, cliffless::NativeArgument::kind_of(value), sizeof pointer,
              bytes_of(static_cast<const void*>(&pointer), sizeof pointer), pointer};
    } else {
      return native_argument(index, std::addressof(value), sizeof value);
    }
  }
  template <int Dimensions>
  static cliffless::NativeRange native_range(const range<Dimensions>& extent) {
    cliffless::NativeRange sizes{Dimensions};
    for (int axis = 0; axis < Dimensions; ++axis)
      sizes.global[axis] = extent[Dimensions - 1 - axis];
    return sizes;
  }
  template <int Dimensions>
  static cliffless::NativeRange native_range(const nd_range<Dimensions>& extent) {
    cliffless::NativeRange sizes = native_range(extent.get_global_range());
    sizes.has_groups = true;
    for (int axis = 0; axis < Dimensions; ++axis) {
      sizes.local[axis] = extent.get_local_range()[Dimensions - 1 - axis];
      sizes.offset[axis] = extent.get_offset()[Dimensions - 1 - axis];
    }
    return sizes;
  }

  void add_argument(cliffless::NativeArgument argument);
  void add_dynamic_argument(int index, const detail::DynamicParameter& parameter);
  void require_dynamic(const detail::DynamicParameter& placeholder);
  void set_native_launch(const kernel& object, const cliffless::NativeRange& range);
  void set_constant(const void* id, cliffless::ConstantValue value);
  cliffless::ConstantValue find_constant(const void* id) const;
  void add_requirement(cliffless::Binding* binding);
  void keep_alive(std::shared_ptr<const void> owner);
  void set_launch(const detail::KernelLaunch& launch);
  void set_host_task(std::unique_ptr<cliffless::HostWork> work);
  void set_interop_task(std::unique_ptr<cliffless::Work<interop_handle>> work);
  void set_native_command(std::unique_ptr<cliffless::Work<interop_handle>> work);
  void set_copy(const cliffless::Operand& to, const cliffless::Operand& from);
  void set_fill(const cliffless::Operand& to, const void* pattern, std::size_t pattern_size);
  void set_update_host(cliffless::Binding* binding);

  cliffless::CommandGroup* state_;
};

CLIFFLESS_END_SYCL
