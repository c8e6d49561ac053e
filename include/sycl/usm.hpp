// Unified shared memory: allocation, release and pointer queries.
#pragma once

#include <sycl/queue.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {

/// Null if the memory cannot be had. Host memory ignores `target`, which may then be null.
CLIFFLESS_API void* allocate_usm(std::size_t alignment, std::size_t count, std::size_t element_size,
                                 const device* target, const context& owner, usm::alloc kind);

template <typename T>
T* allocate_usm(std::size_t alignment, std::size_t count, const device* target,
                const context& owner, usm::alloc kind) {
  // An alignment that is no power of two stays as it is, to be refused.
  if (alignment < alignof(T) && (alignment & (alignment - 1)) == 0) alignment = alignof(T);
  return static_cast<T*>(allocate_usm(alignment, count, sizeof(T), target, owner, kind));
}

template <>
inline void* allocate_usm<void>(std::size_t alignment, std::size_t count, const device* target,
                                const context& owner, usm::alloc kind) {
  return allocate_usm(alignment, count, 1, target, owner, kind);
}

} // namespace detail

// Without a template argument each function counts bytes and returns `void*`.

template <typename T = void>
T* aligned_alloc(std::size_t alignment, std::size_t count, const device& target,
                 const context& owner, usm::alloc kind, const property_list& = {}) {
  return detail::allocate_usm<T>(alignment, count, &target, owner, kind);
}

template <typename T = void>
T* aligned_alloc(std::size_t alignment, std::size_t count, const queue& owner, usm::alloc kind,
                 const property_list& = {}) {
  return sycl::aligned_alloc<T>(alignment, count, owner.get_device(), owner.get_context(), kind);
}

template <typename T = void>
T* malloc(std::size_t count, const device& target, const context& owner, usm::alloc kind,
          const property_list& = {}) {
  return sycl::aligned_alloc<T>(0, count, target, owner, kind);
}

template <typename T = void>
T* malloc(std::size_t count, const queue& owner, usm::alloc kind, const property_list& = {}) {
  return sycl::aligned_alloc<T>(0, count, owner, kind);
}

#define CLIFFLESS_USM_FOR_QUEUE(kind)                                                              \
  template <typename T = void>                                                                     \
  T* aligned_alloc_##kind(std::size_t alignment, std::size_t count, const queue& owner,            \
                          const property_list& = {}) {                                             \
    return sycl::aligned_alloc<T>(alignment, count, owner, usm::alloc::kind);                      \
  }                                                                                                \
  template <typename T = void>                                                                     \
  T* malloc_##kind(std::size_t count, const queue& owner, const property_list& = {}) {             \
    return sycl::aligned_alloc<T>(0, count, owner, usm::alloc::kind);                              \
  }
#define CLIFFLESS_USM_FOR_DEVICE(kind)                                                             \
  template <typename T = void>                                                                     \
  T* aligned_alloc_##kind(std::size_t alignment, std::size_t count, const device& target,          \
                          const context& owner, const property_list& = {}) {                       \
    return sycl::aligned_alloc<T>(alignment, count, target, owner, usm::alloc::kind);              \
  }                                                                                                \
  template <typename T = void>                                                                     \
  T* malloc_##kind(std::size_t count, const device& target, const context& owner,                  \
                   const property_list& = {}) {                                                    \
    return sycl::aligned_alloc<T>(0, count, target, owner, usm::alloc::kind);                      \
  }

CLIFFLESS_USM_FOR_QUEUE(host)
CLIFFLESS_USM_FOR_QUEUE(device)
CLIFFLESS_USM_FOR_QUEUE(shared)
CLIFFLESS_USM_FOR_DEVICE(device)
CLIFFLESS_USM_FOR_DEVICE(shared)

#undef CLIFFLESS_USM_FOR_QUEUE
#undef CLIFFLESS_USM_FOR_DEVICE

template <typename T = void>
T* aligned_alloc_host(std::size_t alignment, std::size_t count, const context& owner,
                      const property_list& = {}) {
  return detail::allocate_usm<T>(alignment, count, nullptr, owner, usm::alloc::host);
}

template <typename T = void>
T* malloc_host(std::size_t count, const context& owner, const property_list& = {}) {
  return sycl::aligned_alloc_host<T>(0, count, owner);
}

/// The memory outlives the commands that use it and have been submitted.
CLIFFLESS_API void free(void* address, const context& owner);
CLIFFLESS_API void free(void* address, const queue& owner);

CLIFFLESS_API usm::alloc get_pointer_type(const void* address, const context& owner);
CLIFFLESS_API device get_pointer_device(const void* address, const context& owner);

CLIFFLESS_END_SYCL
