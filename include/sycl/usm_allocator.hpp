#pragma once

#include <sycl/usm.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {
/// Throws unless the device can have memory of this kind in this context.
CLIFFLESS_API void check_usm_target(const device& target, const context& owner, usm::alloc kind);
[[noreturn]] CLIFFLESS_API void throw_usm_exhausted(std::size_t count, std::size_t element_size);
} // namespace detail

template <typename T, usm::alloc AllocKind, std::size_t Alignment = 0> class usm_allocator {
  static_assert(AllocKind == usm::alloc::host || AllocKind == usm::alloc::shared,
                "a container's memory must be host or shared memory");

public:
  using value_type = T;
  using propagate_on_container_copy_assignment = std::true_type;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  template <typename U> struct rebind {
    using other = usm_allocator<U, AllocKind, Alignment>;
  };

  usm_allocator() = delete;
  usm_allocator(const context& owner, const device& target, const property_list& = {})
      : context_(owner), device_(target) {
    detail::check_usm_target(target, owner, AllocKind);
  }
  usm_allocator(const queue& owner, const property_list& = {})
      : context_(owner.get_context()), device_(owner.get_device()) {}
  template <typename U>
  usm_allocator(const usm_allocator<U, AllocKind, Alignment>& other) noexcept
      : context_(other.context_), device_(other.device_) {}

  // Moving copies, since a container goes on using an allocator that it has moved from.
  usm_allocator(const usm_allocator&) noexcept = default;
  usm_allocator& operator=(const usm_allocator&) noexcept = default;

  T* allocate(std::size_t count) {
    T* address = sycl::aligned_alloc<T>(Alignment, count, device_, context_, AllocKind);
    if (address == nullptr && count != 0) detail::throw_usm_exhausted(count, sizeof(T));
    return address;
  }

  void deallocate(T* address, std::size_t) { sycl::free(address, context_); }

  template <typename U, usm::alloc OtherKind, std::size_t OtherAlignment>
  friend bool operator==(const usm_allocator& lhs,
                         const usm_allocator<U, OtherKind, OtherAlignment>& rhs) {
    return AllocKind == OtherKind && Alignment == OtherAlignment && lhs.has_target_of(rhs);
  }
  template <typename U, usm::alloc OtherKind, std::size_t OtherAlignment>
  friend bool operator!=(const usm_allocator& lhs,
                         const usm_allocator<U, OtherKind, OtherAlignment>& rhs) {
    return !(lhs == rhs);
  }

private:
  template <typename, usm::alloc, std::size_t> friend class usm_allocator;

  template <typename Other> bool has_target_of(const Other& other) const {
    return context_ == other.context_ && device_ == other.device_;
  }

  context context_;
  device device_;
};

CLIFFLESS_END_SYCL
