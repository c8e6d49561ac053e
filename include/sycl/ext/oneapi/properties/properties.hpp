// sycl_ext_oneapi_properties: lists of properties that are known at compile time.
#pragma once

#include <sycl/detail/config.hpp>

#include <string_view>

#define SYCL_EXT_ONEAPI_PROPERTIES 1

CLIFFLESS_BEGIN_SYCL

namespace detail {

template <typename Parameter, typename = void> struct PropertyParameter {
  using value_t = Parameter;
};
template <typename Parameter>
struct PropertyParameter<Parameter, std::void_t<decltype(Parameter::value)>> {
  using value_t = Parameter;
  static constexpr auto value = Parameter::value;
};

template <typename... Parameters> struct PropertyParameters {};
template <typename Only> struct PropertyParameters<Only> : PropertyParameter<Only> {};

} // namespace detail

namespace ext::oneapi::experimental {

template <typename Key, typename... Parameters>
struct property_value : detail::PropertyParameters<Parameters...> {};

template <typename Key, typename... X, typename... Y>
constexpr bool operator==(property_value<Key, X...> x, property_value<Key, Y...> y) {
  return std::is_same_v<decltype(x), decltype(y)>;
}
template <typename Key, typename... X, typename... Y>
constexpr bool operator!=(property_value<Key, X...> x, property_value<Key, Y...> y) {
  return !(x == y);
}

} // namespace ext::oneapi::experimental

namespace detail {

/// A property whose parameters are known only at run time is its own key.
template <typename Value> struct KeyOf {
  using type = Value;
};
template <typename Key, typename... Parameters>
struct KeyOf<ext::oneapi::experimental::property_value<Key, Parameters...>> {
  using type = Key;
};

template <typename... Values> struct PropertyValues {};

template <typename T> constexpr std::string_view name_of_type() { return __PRETTY_FUNCTION__; }

template <typename First, typename... Rest>
PropertyValues<First, Rest...> prepend(PropertyValues<Rest...>) {
  return {};
}

template <typename New> PropertyValues<New> insert_sorted(PropertyValues<>) { return {}; }

template <typename New, typename First, typename... Rest>
auto insert_sorted(PropertyValues<First, Rest...> list) {
  using NewKey = typename KeyOf<New>::type;
  using FirstKey = typename KeyOf<First>::type;
  static_assert(!std::is_same_v<NewKey, FirstKey>, "a list can hold each property only once");
  if constexpr (name_of_type<NewKey>() < name_of_type<FirstKey>())
    return detail::prepend<New>(list);
  else
    return detail::prepend<First>(detail::insert_sorted<New>(PropertyValues<Rest...>()));
}

/// In the order of their keys' names.
template <typename... Values> struct SortedProperties {
  using type = PropertyValues<>;
};
template <typename First, typename... Rest> struct SortedProperties<First, Rest...> {
  using type = decltype(detail::insert_sorted<First>(typename SortedProperties<Rest...>::type()));
};

template <typename Key, typename Value> struct HeldProperty {
  constexpr HeldProperty() = default;
  template <typename... Rest>
  constexpr HeldProperty(const Value& own, const Rest&...) : held(own) {}
  template <typename Other, typename... Rest>
  constexpr HeldProperty(const Other&, const Rest&... rest) : HeldProperty(rest...) {}

  Value held{};
};

template <typename Key, typename Value> Value held_type(const HeldProperty<Key, Value>*);

} // namespace detail

namespace ext::oneapi::experimental {

template <typename Key> struct is_property_key : std::false_type {};
template <typename Key, typename Object> struct is_property_key_of : std::false_type {};
template <typename Value>
struct is_property_value : is_property_key<typename detail::KeyOf<std::remove_cv_t<Value>>::type> {
};
template <typename Value, typename Object>
struct is_property_value_of
    : is_property_key_of<typename detail::KeyOf<std::remove_cv_t<Value>>::type, Object> {};

template <typename Key> inline constexpr bool is_property_key_v = is_property_key<Key>::value;
template <typename Key, typename Object>
inline constexpr bool is_property_key_of_v = is_property_key_of<Key, Object>::value;
template <typename Value>
inline constexpr bool is_property_value_v = is_property_value<Value>::value;
template <typename Value, typename Object>
inline constexpr bool is_property_value_of_v = is_property_value_of<Value, Object>::value;

template <typename Values> class properties;

template <typename... Values>
class properties<detail::PropertyValues<Values...>>
    : detail::HeldProperty<typename detail::KeyOf<Values>::type, Values>... {
  template <typename T> static constexpr bool holds = (std::is_same_v<T, Values> || ...);

public:
  template <typename... Given, std::enable_if_t<(holds<Given> && ...), int> = 0>
  constexpr properties([[maybe_unused]] Given... given)
      : detail::HeldProperty<typename detail::KeyOf<Values>::type, Values>(given...)... {}

  template <typename Key> static constexpr bool has_property() {
    return (std::is_same_v<Key, typename detail::KeyOf<Values>::type> || ...);
  }

  template <typename Key, std::enable_if_t<holds<Key>, int> = 0>
  constexpr Key get_property() const {
    return detail::HeldProperty<Key, Key>::held;
  }
  template <typename Key, std::enable_if_t<!holds<Key>, int> = 0>
  static constexpr auto get_property() {
    static_assert(has_property<Key>(), "the list does not have this property");
    struct All : detail::HeldProperty<typename detail::KeyOf<Values>::type, Values>... {};
    return decltype(detail::held_type<Key>(static_cast<All*>(nullptr)))();
  }
};

template <typename... Values>
properties(Values...) -> properties<typename detail::SortedProperties<Values...>::type>;
template <typename Values> properties(properties<Values>) -> properties<Values>;

using empty_properties_t = properties<detail::PropertyValues<>>;

template <typename T> struct is_property_list : std::false_type {};
template <typename Values> struct is_property_list<properties<Values>> : std::true_type {};
template <typename T> inline constexpr bool is_property_list_v = is_property_list<T>::value;

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
