// The work-item's place, for code that is not handed an nd_item.
#pragma once

#include <sycl/item.hpp>
#include <sycl/nd_item.hpp>

#define SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::this_work_item {

/// It knows nothing of an nd_range's deprecated offset.
template <int Dimensions> nd_item<Dimensions> get_nd_item() {
  return sycl::detail::Factory::make<nd_item<Dimensions>>(id<Dimensions>());
}

template <int Dimensions> group<Dimensions> get_work_group() {
  return get_nd_item<Dimensions>().get_group();
}

inline sub_group get_sub_group() { return sycl::detail::this_sub_group(); }

} // namespace ext::oneapi::this_work_item

// The deprecated forms. The first two are for range kernels too.
namespace ext::oneapi::experimental {

template <int Dimensions> id<Dimensions> this_id() {
  return detail::from_axes<id<Dimensions>, __cliffless_global_id>();
}

template <int Dimensions> item<Dimensions, false> this_item() {
  return detail::Factory::make<item<Dimensions, false>>(
      this_id<Dimensions>(), detail::from_axes<range<Dimensions>, __cliffless_global_range>());
}

template <int Dimensions> nd_item<Dimensions> this_nd_item() {
  return this_work_item::get_nd_item<Dimensions>();
}

template <int Dimensions> group<Dimensions> this_group() {
  return this_work_item::get_work_group<Dimensions>();
}

inline sub_group this_sub_group() { return this_work_item::get_sub_group(); }

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL
