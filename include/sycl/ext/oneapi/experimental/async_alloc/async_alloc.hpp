// sycl_ext_oneapi_async_memory_alloc: device USM that is allocated and freed by commands.
#pragma once

#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

#define SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::experimental {

CLIFFLESS_API void* async_malloc(const queue& target, usm::alloc kind, std::size_t bytes);
CLIFFLESS_API void* async_malloc(handler& group, usm::alloc kind, std::size_t bytes);
CLIFFLESS_API void* async_malloc_from_pool(const queue& target, std::size_t bytes,
                                           const memory_pool& pool);
CLIFFLESS_API void* async_malloc_from_pool(handler& group, std::size_t bytes,
                                           const memory_pool& pool);
CLIFFLESS_API void async_free(const queue& target, void* address);
CLIFFLESS_API void async_free(handler& group, void* address);

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL
