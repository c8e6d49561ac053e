// What kernels can ask of the device. The optimizer gives these functions their meaning. In host
// code the plug-in makes __cliffless_on_device() false and the others trap.
//
// `axis` counts from the fastest dimension, and must be a constant once everything is inlined.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

bool __cliffless_on_device() noexcept;
/// A sycl::ext::oneapi::experimental::architecture, which is a constant in the kernel.
std::uint32_t __cliffless_architecture() noexcept;

std::size_t __cliffless_global_id(int axis) noexcept;
std::size_t __cliffless_global_range(int axis) noexcept;

// These are for nd_range kernels, up to the ballot.

std::size_t __cliffless_local_id(int axis) noexcept;
std::size_t __cliffless_local_range(int axis) noexcept;
std::size_t __cliffless_group_id(int axis) noexcept;

/// Waits for the work-group, and orders its memory accesses.
void __cliffless_group_barrier() noexcept;
/// The start of the work-group's Geometry::local_bytes, aligned to 128.
void* __cliffless_local_memory() noexcept;
/// Local memory for the group algorithms, aligned to 128. All calls in a kernel return the same
/// area, as large as the largest request. `bytes` must be a constant once everything is inlined.
void* __cliffless_group_scratch(std::size_t bytes) noexcept;
/// Local memory of its own for each call that is left once everything is inlined. Both arguments
/// must be constants at the call, and the alignment at most 128.
void* __cliffless_group_variable(std::size_t bytes, std::size_t alignment) noexcept;

/// A sub-group is a run of this many work-items in the order of their linear local ids; the last
/// of a work-group may be shorter. A power of two, at most 64, and a constant in the kernel.
std::uint32_t __cliffless_sub_group_size() noexcept;
/// The linear local id modulo the sub-group size.
std::uint32_t __cliffless_sub_group_lane() noexcept;
void __cliffless_sub_group_barrier() noexcept;
/// The `value` of work-item `lane`, modulo the sub-group size; unspecified if there is none. The
/// whole sub-group must call it together.
std::uint32_t __cliffless_sub_group_shuffle(std::uint32_t value, std::uint32_t lane) noexcept;
/// One bit for each work-item that votes true. The whole sub-group must call it together.
std::uint64_t __cliffless_sub_group_ballot(bool vote) noexcept;

/// Returns `address`. An atomic operation on the result has this sycl::memory_scope: 0 work-item,
/// 1 sub-group, 2 work-group, 3 device, 4 system. Other atomic operations have system scope.
void* __cliffless_scoped(void* address, int scope) noexcept;
/// `order` is one of the __ATOMIC_* values.
void __cliffless_fence(int order, int scope) noexcept;

/// False if `address` is known to be outside this sycl::access::address_space.
bool __cliffless_may_be_in_space(const volatile void* address, int space) noexcept;
/// Says that the kernel is hierarchical, so that its variables may count as local memory.
void __cliffless_hierarchical() noexcept;

/// Whether a hierarchical kernel has a thread for each work-item, and not one for each group. The
/// functions above show it groups of one thread either way.
bool __cliffless_spreads_groups() noexcept;
/// The thread's place in such a group, or else zero.
std::size_t __cliffless_thread_id(int axis) noexcept;
/// These two enclose the code of parallel_for_work_item.
void __cliffless_enter_work_items() noexcept;
void __cliffless_leave_work_items() noexcept;
/// Says that each thread needs its own `values`, and if groups are spread only the first of them.
void __cliffless_private_memory(void* values, std::size_t value_size, std::size_t bytes) noexcept;

/// Whether long spans are reduced by atomic updates of their variables, and not in the state.
[[gnu::const]] bool __cliffless_spans_in_place() noexcept;
/// Declares such a span. So many of its first bytes are set to the identity, whose bits these are,
/// before any work-item runs. `state_size` is that of the state without these spans. The operands
/// must follow from the closure, and the other sizes must be constants.
void __cliffless_span(void* variables, std::size_t bytes, std::size_t element_size,
                      std::uint64_t identity, std::size_t bytes_to_reset,
                      std::size_t state_size) noexcept;

// These two return their first argument. They tell `cliffless check` what an accessor may reach.
// The other pointers are to `rank` sizes each, and the integers must be constants at the call.

/// The first element of an accessor, the range of the array that it lies in, and its own range.
[[gnu::always_inline]] inline void* __cliffless_view(void* first, const void* /*array*/,
                                                     const void* /*range*/, int /*rank*/,
                                                     std::size_t /*element_size*/,
                                                     bool /*is_local*/) noexcept {
  return first;
}
/// The element that a subscript has chosen, that subscript, and the accessor's range.
[[gnu::always_inline]] inline void* __cliffless_element(const volatile void* element,
                                                        const void* /*index*/,
                                                        const void* /*range*/,
                                                        int /*rank*/) noexcept {
  return const_cast<void*>(element);
}
}
