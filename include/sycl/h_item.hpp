#pragma once

#include <sycl/item.hpp>

CLIFFLESS_BEGIN_SYCL

template <int Dimensions> class h_item {
  using Item = item<Dimensions, false>;

public:
  static constexpr int dimensions = Dimensions;

  h_item() = delete;

#define CLIFFLESS_H_ITEM_VIEW(name, member)                                                        \
  Item get_##name() const noexcept { return member; }                                              \
  range<Dimensions> get_##name##_range() const noexcept { return (member).get_range(); }           \
  std::size_t get_##name##_range(int d) const noexcept { return (member).get_range(d); }           \
  id<Dimensions> get_##name##_id() const noexcept { return (member).get_id(); }                    \
  std::size_t get_##name##_id(int d) const noexcept { return (member).get_id(d); }

  CLIFFLESS_H_ITEM_VIEW(global, global_)
  CLIFFLESS_H_ITEM_VIEW(local, logical_)
  CLIFFLESS_H_ITEM_VIEW(logical_local, logical_)
  CLIFFLESS_H_ITEM_VIEW(physical_local, physical_)
#undef CLIFFLESS_H_ITEM_VIEW

  friend bool operator==(const h_item& lhs, const h_item& rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.logical_ == rhs.logical_ &&
           lhs.physical_ == rhs.physical_;
  }
  friend bool operator!=(const h_item& lhs, const h_item& rhs) noexcept { return !(lhs == rhs); }

private:
  friend detail::Factory;

  h_item(const Item& global, const Item& logical, const Item& physical) noexcept
      : global_(global), logical_(logical), physical_(physical) {}

  Item global_;
  Item logical_;
  Item physical_;
};

CLIFFLESS_END_SYCL
