// Specialisation constants. A kernel is compiled anew for each set of their values, in which they
// are as constant as literals.
#pragma once

#include <cliffless/constants.hpp>
#include <sycl/detail/handle.hpp>
#include <sycl/detail/index_array.hpp>

CLIFFLESS_BEGIN_SYCL

/// Its bytes are those of its default value, and its address identifies it.
template <typename T> class specialization_id {
public:
  using value_type = T;

  template <typename... Arguments,
            std::enable_if_t<std::is_constructible_v<T, Arguments...>, int> = 0>
  explicit constexpr specialization_id(Arguments&&... arguments)
      : state_(std::forward<Arguments>(arguments)...) {}
  specialization_id(const specialization_id&) = delete;
  specialization_id& operator=(const specialization_id&) = delete;

private:
  friend struct detail::Internals;

  T state_;
};

namespace detail {

template <auto& Id> using ConstantType = typename std::remove_reference_t<decltype(Id)>::value_type;

template <typename T> cliffless::ConstantValue constant_value(const T& value) {
  return {std::make_shared<T>(value), sizeof(T)};
}

template <auto& Id> ConstantType<Id> value_or_default(const cliffless::ConstantValue& set) {
  return set.object ? *static_cast<const ConstantType<Id>*>(set.object.get())
                    : Internals::state(Id);
}

} // namespace detail

class kernel_handler {
public:
  kernel_handler() = delete;

  template <auto& Id> detail::ConstantType<Id> get_specialization_constant() const {
    return detail::Internals::state(*static_cast<decltype(&Id)>(__cliffless_constant(&Id)));
  }

private:
  friend detail::Factory;
  explicit kernel_handler(detail::Factory) noexcept {}
};

CLIFFLESS_END_SYCL
