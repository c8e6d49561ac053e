// The work-item's place, for code that is not handed an nd_item.
#pragma once

#include <sycl/nd_item.hpp>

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
CLIFFLESS_END_SYCL
