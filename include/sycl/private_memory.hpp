#pragma once

#include <sycl/group.hpp>

#include <new>

CLIFFLESS_BEGIN_SYCL

/// One value for each physical work-item of a hierarchical kernel's group.
template <typename T, int Dimensions = 1> class private_memory {
public:
  private_memory(const group<Dimensions>&) {
    __cliffless_private_memory(static_cast<void*>(slots_), sizeof(Slot), sizeof slots_);
    if constexpr (!std::is_trivially_default_constructible_v<T>)
      for (std::size_t i = 0; i < count(); ++i) ::new (static_cast<void*>(slots_ + i)) Slot;
  }

  ~private_memory() {
    if constexpr (!std::is_trivially_destructible_v<T>)
      for (std::size_t i = 0; i < count(); ++i) slots_[i].~Slot();
  }

  private_memory(const private_memory&) = default;
  private_memory& operator=(const private_memory&) = default;

  T& operator()(const h_item<Dimensions>& work_item) {
    return slots_[__cliffless_spreads_groups() ? 0 : work_item.get_physical_local().get_linear_id()]
        .value;
  }

private:
  struct Slot {
    T value;
  };

  /// How many work-items a thread may run.
  static std::size_t count() {
    return __cliffless_spreads_groups() ? 1 : detail::max_work_group_size;
  }

  union {
    Slot slots_[detail::max_work_group_size];
  };
};

CLIFFLESS_END_SYCL
