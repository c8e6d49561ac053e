#pragma once

#include <sycl/group.hpp>

CLIFFLESS_BEGIN_SYCL

/// One value for each physical work-item of a hierarchical kernel's group.
template <typename T, int Dimensions = 1> class private_memory {
public:
  private_memory(const group<Dimensions>&) {}

  T& operator()(const h_item<Dimensions>& work_item) {
    return values_[work_item.get_physical_local().get_linear_id()];
  }

private:
  T values_[detail::max_work_group_size];
};

CLIFFLESS_END_SYCL
