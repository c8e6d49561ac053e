#pragma once

#include <sycl/exception.hpp>

#include <memory>
#include <type_traits>

CLIFFLESS_BEGIN_SYCL

namespace detail {

/// The properties that hold a value come first.
enum class PropertyKey : std::uint8_t {
  use_mutex,
  context_bound,
  depends_on,
  use_host_ptr,
  no_init,
  in_order,
  enable_profiling,
  initialize_to_identity,
  depends_on_all_leaves,
  no_cycle_check,
  assume_buffer_outlives_graph,
  updatable,
  enable_graph_profiling,
  enable_native_recording,
};

inline constexpr std::size_t properties_with_values = 3;

template <PropertyKey Key> struct Property {};

template <PropertyKey Key> constexpr std::size_t index_of_property(const Property<Key>*) {
  return static_cast<std::size_t>(Key);
}

template <typename T, typename = void> struct HasPropertyKey : std::false_type {};
template <typename T>
struct HasPropertyKey<T, std::void_t<decltype(detail::index_of_property(std::declval<T*>()))>>
    : std::true_type {};

template <typename T>
inline constexpr std::size_t property_index = detail::index_of_property(static_cast<T*>(nullptr));

} // namespace detail

template <typename Property> struct is_property : detail::HasPropertyKey<Property> {};
template <typename Property> inline constexpr bool is_property_v = is_property<Property>::value;

template <typename Property, typename SyclObject> struct is_property_of : std::false_type {};
template <typename Property, typename SyclObject>
inline constexpr bool is_property_of_v = is_property_of<Property, SyclObject>::value;

class property_list {
public:
  template <typename... Properties, std::enable_if_t<(is_property_v<Properties> && ...), int> = 0>
  property_list(Properties... properties) {
    (add(properties), ...);
  }

  template <typename Property> bool has_property() const noexcept {
    return (present_ >> detail::property_index<Property> & 1) != 0;
  }

  template <typename Property> Property get_property() const {
    if (!has_property<Property>())
      detail::throw_error(errc::invalid, "the object was not constructed with this property");
    if constexpr (has_value<Property>)
      return *static_cast<const Property*>(values_[detail::property_index<Property>].get());
    else
      return Property{};
  }

private:
  template <typename Property>
  static constexpr bool has_value =
      detail::property_index<Property> < detail::properties_with_values;

  template <typename Property> void add(const Property& property) {
    present_ |= 1U << detail::property_index<Property>;
    if constexpr (has_value<Property>)
      values_[detail::property_index<Property>] = std::make_shared<Property>(property);
  }

  std::uint32_t present_ = 0;
  std::shared_ptr<const void> values_[detail::properties_with_values];
};

CLIFFLESS_END_SYCL
