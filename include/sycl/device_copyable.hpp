#pragma once

#include <sycl/detail/config.hpp>

#include <array>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#define SYCL_DEVICE_COPYABLE 1

CLIFFLESS_BEGIN_SYCL

template <typename T> struct is_device_copyable : std::is_trivially_copyable<T> {};
template <typename T> struct is_device_copyable<const T> : is_device_copyable<T> {};
template <typename T> struct is_device_copyable<volatile T> : is_device_copyable<T> {};
template <typename T> struct is_device_copyable<const volatile T> : is_device_copyable<T> {};
template <typename T> struct is_device_copyable<std::optional<T>> : is_device_copyable<T> {};
template <typename T, std::size_t Size>
struct is_device_copyable<std::array<T, Size>>
    : std::bool_constant<Size == 0 || is_device_copyable<T>::value> {};
template <typename First, typename Second>
struct is_device_copyable<std::pair<First, Second>>
    : std::conjunction<is_device_copyable<First>, is_device_copyable<Second>> {};
template <typename... Types>
struct is_device_copyable<std::tuple<Types...>> : std::conjunction<is_device_copyable<Types>...> {};
template <typename... Types>
struct is_device_copyable<std::variant<Types...>> : std::conjunction<is_device_copyable<Types>...> {
};

template <typename T> inline constexpr bool is_device_copyable_v = is_device_copyable<T>::value;

CLIFFLESS_END_SYCL
