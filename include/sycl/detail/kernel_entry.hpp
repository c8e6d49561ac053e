// Turns a user's kernel into what the runtime launches: an image, a closure and a geometry.
//
// Each `launch_*` function calls `submit(const KernelLaunch&)` once. The closure lives only during
// that call, so `submit` copies its bytes. It also checks the sizes, and sets `local_bytes`.
// `Submit::KernelName` is the name that the program gave.
#pragma once

#include <cliffless/kernel_registry.hpp>
#include <sycl/nd_item.hpp>
#include <sycl/specialization_constant.hpp>

#include <utility>

CLIFFLESS_BEGIN_SYCL
namespace detail {

enum class KernelKind { single_task, range, nd_range, hierarchical };

struct KernelLaunch {
  KernelKind kind;
  int dimensions;
  cliffless::KernelImage* image;
  const void* closure;
  std::size_t closure_size;
  cliffless::Geometry geometry;
  /// The work-group size that the program sees, fastest dimension first: check this against the
  /// device's limits and the kernel's attributes. It equals `geometry.local`, except that a
  /// hierarchical kernel's geometry has one work-item for each group.
  std::uint64_t group_size[3];
  const void* name = nullptr; ///< As in the kernel's registration.
  bool has_offset = false;    ///< Its closure holds one that is not zero.
};

template <int Dimensions>
void to_axes(const range<Dimensions>& extent, std::uint64_t (&axes)[3]) noexcept {
  for (int axis = 0; axis < 3; ++axis)
    axes[axis] = axis < Dimensions ? extent[Dimensions - 1 - axis] : 1;
}

/// A tuple that is an aggregate, and cheap to compile.
template <std::size_t Index, typename T> struct Slot {
  T value;
};
template <typename Indices, typename... Types> struct Slots;
template <std::size_t... Indices, typename... Types>
struct Slots<std::index_sequence<Indices...>, Types...> : Slot<Indices, Types>... {};

template <std::size_t Index, typename T> T& slot(Slot<Index, T>& slots) { return slots.value; }
template <std::size_t Index, typename T> const T& slot(const Slot<Index, T>& slots) {
  return slots.value;
}

/// Cheaper to compile than std::is_invocable.
template <typename Void, typename Kernel, typename... Arguments>
inline constexpr bool is_callable = false;
template <typename Kernel, typename... Arguments>
inline constexpr bool
    is_callable<decltype(void(std::declval<const Kernel&>()(std::declval<Arguments&>()...))),
                Kernel, Arguments...> = true;

enum class Call { plain, with_handler, impossible };

/// How a kernel takes some arguments. The handler is offered only if it must be, because the body
/// of a generic lambda may compile with no other arguments than those that it is meant for.
template <typename Kernel, typename... Arguments> constexpr Call call_of() {
  if constexpr (is_callable<void, Kernel, Arguments...>)
    return Call::plain;
  else
    return is_callable<void, Kernel, Arguments..., kernel_handler> ? Call::with_handler
                                                                   : Call::impossible;
}

template <typename Kernel, typename... Arguments>
void call_kernel(const Kernel& kernel, Arguments&... arguments) {
  if constexpr (call_of<Kernel, Arguments...>() == Call::with_handler) {
    auto constants = Factory::make<kernel_handler>(Factory());
    kernel(arguments..., constants);
  } else {
    kernel(arguments...);
  }
}

// A body is the closure of a kernel without its reductions. Its call operator runs one work-item.

template <typename Kernel, int Dimensions, typename... Reducers>
void call_with_item(const Kernel& kernel, const id<Dimensions>& index, const id<Dimensions>& offset,
                    Reducers&... reducers) {
  constexpr bool with_offset = call_of<Kernel, item<Dimensions>, Reducers...>() != Call::impossible;
  auto work_item = Factory::make<item<Dimensions, with_offset>>(
      index, from_axes<range<Dimensions>, __cliffless_global_range>(), offset);
  detail::call_kernel(kernel, work_item, reducers...);
}

template <typename Kernel> struct TaskBody {
  Kernel kernel;

  void operator()() const { detail::call_kernel(kernel); }
};

template <typename Kernel, int Dimensions> struct RangeBody {
  Kernel kernel;

  template <typename... Reducers> void operator()(Reducers&&... reducers) const {
    call_with_item(kernel, from_axes<id<Dimensions>, __cliffless_global_id>(), {}, reducers...);
  }
};

template <typename Kernel, int Dimensions> struct OffsetRangeBody {
  Kernel kernel;
  id<Dimensions> offset;

  void operator()() const {
    call_with_item(kernel, from_axes<id<Dimensions>, __cliffless_global_id>() + offset, offset);
  }
};

template <typename Kernel, int Dimensions> struct NdRangeBody {
  Kernel kernel;
  id<Dimensions> offset; ///< Nearly always zero, which the launch's facts then fold away.

  template <typename... Reducers> void operator()(Reducers&&... reducers) const {
    auto work_item = Factory::make<nd_item<Dimensions>>(offset);
    detail::call_kernel(kernel, work_item, reducers...);
  }
};

template <typename Kernel, int Dimensions> struct HierarchicalBody {
  Kernel kernel;
  range<Dimensions> group_size;

  void operator()() const {
    __cliffless_hierarchical();
    auto work_group = Factory::make<group<Dimensions>>(group_size);
    detail::call_kernel(kernel, work_group);
  }
};

template <typename Body> void run_item(const void* closure, void*) {
  (*static_cast<const Body*>(closure))();
}

template <typename Body> cliffless::KernelImage* image_of(const Body*) noexcept {
  return __cliffless_kernel(&run_item<Body>, nullptr, nullptr, nullptr, 0, 0);
}

/// The closure of a kernel with reductions, whose partial results together form its state.
template <typename Body, typename Indices, typename... Reductions> struct Reducing;

template <typename Body, std::size_t... I, typename... Reductions>
struct Reducing<Body, std::index_sequence<I...>, Reductions...> {
  using State = Slots<std::index_sequence<I...>, typename Reductions::Partial...>;

  Body body;
  Slots<std::index_sequence<I...>, Reductions...> reductions;

  static void item(const void* closure, void* state) {
    const auto& self = *static_cast<const Reducing*>(closure);
    self.body(slot<I>(self.reductions).make_reducer(partial<I, Reductions>(state), short_size)...);
  }

  static void begin(const void* closure, void* state) {
    const auto& self = *static_cast<const Reducing*>(closure);
    (slot<I>(self.reductions).begin(partial<I, Reductions>(state)), ...);
  }

  static void combine(const void* closure, void* into, const void* from) {
    const auto& self = *static_cast<const Reducing*>(closure);
    (slot<I>(self.reductions).combine(partial<I, Reductions>(into), partial<I, Reductions>(from)),
     ...);
  }

  static void finish(const void* closure, const void* total) {
    const auto& self = *static_cast<const Reducing*>(closure);
    (slot<I>(self.reductions).finish(partial<I, Reductions>(total)), ...);
  }

private:
  /// The state without the spans that work in place.
  using ShortState =
      Slots<std::index_sequence<I...>, std::conditional_t<Reductions::may_work_in_place, char,
                                                          typename Reductions::Partial>...>;
  static constexpr std::size_t short_size =
      (Reductions::may_work_in_place && ...) ? 0 : sizeof(ShortState);

  template <std::size_t Index, typename Reduction> static auto& partial(const void* state) {
    void* bytes = const_cast<void*>(state);
    if constexpr (!Reduction::may_work_in_place && (Reductions::may_work_in_place || ...))
      if (__cliffless_spans_in_place()) return slot<Index>(*static_cast<ShortState*>(bytes));
    return slot<Index>(*static_cast<State*>(bytes));
  }
};

template <typename... Parts> cliffless::KernelImage* image_of(const Reducing<Parts...>*) noexcept {
  using Closure = Reducing<Parts...>;
  using State = typename Closure::State;
  return __cliffless_kernel(&Closure::item, &Closure::begin, &Closure::combine, &Closure::finish,
                            sizeof(State), alignof(State));
}

/// Stands for the kernel's own type as its name.
class Unnamed;

template <typename Body> auto kernel_in(const Body* closure) -> decltype(closure->kernel);
template <typename Closure>
auto kernel_in(const Closure* closure) -> decltype(closure->body.kernel);

template <typename Name, typename Closure, const Closure* closure = nullptr>
inline const cliffless::KernelRegistration registration{*detail::image_of(closure),
                                                        &cliffless::kernel_name_tag<Name>};

template <typename Submit, typename Closure, int Dimensions>
KernelLaunch describe(KernelKind kind, const Closure& closure, const range<Dimensions>& global) {
  using Given = typename Submit::KernelName;
  using Name = std::conditional_t<std::is_same_v<Given, Unnamed>,
                                  decltype(detail::kernel_in(&closure)), Given>;
  static_cast<void>(&registration<Name, Closure>);
  KernelLaunch launch{kind, Dimensions, detail::image_of(&closure),       &closure, sizeof closure,
                      {},   {},         &cliffless::kernel_name_tag<Name>};
  to_axes(global, launch.geometry.global);
  return launch;
}

template <typename... Rest> auto bind_all(const Rest&... rest) {
  return Slots<std::index_sequence_for<Rest...>, const Rest&...>{{rest}...};
}

/// `arguments` holds the reductions, numbered `I`, and then the kernel. `extra` is the rest of the
/// body's members.
template <template <typename, int> class BodyOf, int Dimensions, std::size_t... I,
          typename Arguments, typename... Extra>
auto make_closure(std::index_sequence<I...>, const Arguments& arguments, const Extra&... extra) {
  const auto& kernel = slot<sizeof...(I)>(arguments);
  using Body = BodyOf<std::decay_t<decltype(kernel)>, Dimensions>;
  if constexpr (sizeof...(I) == 0)
    return Body{kernel, extra...};
  else
    return Reducing<Body, std::index_sequence<I...>, std::decay_t<decltype(slot<I>(arguments))>...>{
        {kernel, extra...}, {{slot<I>(arguments)}...}};
}

template <typename Submit, typename Kernel>
void launch_single_task(const Submit& submit, const Kernel& kernel) {
  const TaskBody<Kernel> closure{kernel};
  submit(detail::describe<Submit>(KernelKind::single_task, closure, range<1>(1)));
}

/// `rest` is the reductions, if any, and then the kernel.
template <typename Submit, int Dimensions, typename... Rest>
void launch_range(const Submit& submit, const range<Dimensions>& extent, const Rest&... rest) {
  const auto closure = detail::make_closure<RangeBody, Dimensions>(
      std::make_index_sequence<sizeof...(Rest) - 1>(), detail::bind_all(rest...));
  submit(detail::describe<Submit>(KernelKind::range, closure, extent));
}

template <typename Submit, int Dimensions, typename Kernel>
void launch_offset_range(const Submit& submit, const range<Dimensions>& extent,
                         const id<Dimensions>& offset, const Kernel& kernel) {
  const OffsetRangeBody<Kernel, Dimensions> closure{kernel, offset};
  KernelLaunch launch = detail::describe<Submit>(KernelKind::range, closure, extent);
  launch.has_offset = offset != id<Dimensions>();
  submit(launch);
}

/// `rest` is the reductions, if any, and then the kernel.
template <typename Submit, int Dimensions, typename... Rest>
void launch_nd_range(const Submit& submit, const nd_range<Dimensions>& extent,
                     const Rest&... rest) {
  const auto closure =
      detail::make_closure<NdRangeBody, Dimensions>(std::make_index_sequence<sizeof...(Rest) - 1>(),
                                                    detail::bind_all(rest...), extent.get_offset());
  KernelLaunch launch =
      detail::describe<Submit>(KernelKind::nd_range, closure, extent.get_global_range());
  to_axes(extent.get_local_range(), launch.geometry.local);
  to_axes(extent.get_local_range(), launch.group_size);
  launch.has_offset = extent.get_offset() != id<Dimensions>();
  submit(launch);
}

template <typename Submit, int Dimensions, typename Kernel>
void launch_hierarchical(const Submit& submit, const range<Dimensions>& groups,
                         const range<Dimensions>& group_size, const Kernel& kernel) {
  const HierarchicalBody<Kernel, Dimensions> closure{kernel, group_size};
  KernelLaunch launch = detail::describe<Submit>(KernelKind::hierarchical, closure, groups);
  to_axes(range<1>(1), launch.geometry.local);
  to_axes(group_size, launch.group_size);
  submit(launch);
}

/// Groups have the size that the kernel requires, or else one work-item.
template <typename Submit, int Dimensions, typename Kernel>
void launch_hierarchical(const Submit& submit, const range<Dimensions>& groups,
                         const Kernel& kernel) {
  const cliffless::KernelImage* image =
      detail::image_of(static_cast<const HierarchicalBody<Kernel, Dimensions>*>(nullptr));
  range<Dimensions> group_size;
  for (int d = 0; d < Dimensions; ++d) {
    const std::uint32_t required = image->work_group_size[Dimensions - 1 - d];
    group_size[d] = required == 0 ? 1 : required;
  }
  detail::launch_hierarchical(submit, groups, group_size, kernel);
}

} // namespace detail
CLIFFLESS_END_SYCL
