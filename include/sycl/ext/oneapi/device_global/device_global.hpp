// sycl_ext_oneapi_device_global. The host's variable keeps the initial value. Each device gets a
// copy of it in each context, whose address a kernel is passed as it is a captured pointer.
#pragma once

#include <cliffless/kernel_variables.hpp>
#include <sycl/ext/oneapi/properties/properties.hpp>
#include <sycl/multi_ptr.hpp>

#include <utility>

#define SYCL_EXT_ONEAPI_DEVICE_GLOBAL 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::experimental {

template <typename T, typename Properties = empty_properties_t> class device_global;

enum class host_access_enum { read, write, read_write, none };
enum class init_mode_enum { reprogram, reset };

#define CLIFFLESS_PROPERTY_KEY(Key)                                                                \
  template <> struct is_property_key<Key> : std::true_type {};                                     \
  template <typename T, typename Properties>                                                       \
  struct is_property_key_of<Key, device_global<T, Properties>> : std::true_type {};
#define CLIFFLESS_PROPERTY(name, Parameter)                                                        \
  struct name##_key {                                                                              \
    template <Parameter Value>                                                                     \
    using value_t = property_value<name##_key, std::integral_constant<Parameter, Value>>;          \
  };                                                                                               \
  template <Parameter Value> inline constexpr name##_key::value_t<Value> name{};                   \
  CLIFFLESS_PROPERTY_KEY(name##_key)

// Only host_access has an effect. The others are for FPGAs.
struct device_image_scope_key {
  using value_t = property_value<device_image_scope_key>;
};
CLIFFLESS_PROPERTY_KEY(device_image_scope_key)
CLIFFLESS_PROPERTY(host_access, host_access_enum)
CLIFFLESS_PROPERTY(init_mode, init_mode_enum)
CLIFFLESS_PROPERTY(implement_in_csr, bool)
#undef CLIFFLESS_PROPERTY
#undef CLIFFLESS_PROPERTY_KEY

inline constexpr device_image_scope_key::value_t device_image_scope{};
inline constexpr auto host_access_read = host_access<host_access_enum::read>;
inline constexpr auto host_access_write = host_access<host_access_enum::write>;
inline constexpr auto host_access_read_write = host_access<host_access_enum::read_write>;
inline constexpr auto host_access_none = host_access<host_access_enum::none>;
inline constexpr auto init_mode_reprogram = init_mode<init_mode_enum::reprogram>;
inline constexpr auto init_mode_reset = init_mode<init_mode_enum::reset>;
inline constexpr auto implement_in_csr_on = implement_in_csr<true>;
inline constexpr auto implement_in_csr_off = implement_in_csr<false>;

} // namespace ext::oneapi::experimental

namespace detail {

using ext::oneapi::experimental::device_global;

template <typename T> inline constexpr bool is_device_global = false;
template <typename T, typename Properties>
inline constexpr bool is_device_global<device_global<T, Properties>> = true;

template <typename T>
inline constexpr std::size_t element_count =
    sizeof(T) / sizeof(std::remove_all_extents_t<T>); // NOLINT(bugprone-sizeof-expression)

/// Whether the host may copy in this direction.
template <typename Properties>
constexpr bool allows(ext::oneapi::experimental::host_access_enum direction) {
  using Key = ext::oneapi::experimental::host_access_key;
  if constexpr (Properties::template has_property<Key>()) {
    constexpr auto allowed = Properties::template get_property<Key>().value;
    return allowed == direction || allowed == decltype(direction)::read_write;
  }
  return true;
}

template <typename Properties>
using IfHostReads =
    std::enable_if_t<allows<Properties>(ext::oneapi::experimental::host_access_enum::read), int>;
template <typename Properties>
using IfHostWrites =
    std::enable_if_t<allows<Properties>(ext::oneapi::experimental::host_access_enum::write), int>;

/// As an assignment, but for arrays too.
template <typename To, typename From> constexpr void assign_value(To& to, const From& from) {
  if constexpr (std::is_array_v<To>) {
    for (std::size_t i = 0; i < std::extent_v<To>; ++i) detail::assign_value(to[i], from[i]);
  } else {
    to = from;
  }
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename T, typename Properties> class device_global {
  static_assert(std::is_trivially_destructible_v<T>, "nothing destroys a device_global");

  template <typename Other>
  static constexpr bool copies_from =
      !Properties::template has_property<device_image_scope_key>() &&
      (std::is_same_v<const Other, const T> || std::is_convertible_v<Other, T>);

public:
  using element_type = std::remove_extent_t<T>;

  constexpr device_global() : value_() {}

#ifdef __cpp_consteval
  template <typename First, typename... Rest,
            std::enable_if_t<!detail::is_device_global<std::decay_t<First>>, int> = 0>
  consteval explicit device_global(First&& first, Rest&&... rest)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++11-narrowing" // As parameters, literals are no constants.
#pragma clang diagnostic ignored "-Wmissing-braces"
      : value_{std::forward<First>(first), std::forward<Rest>(rest)...} {
  }
#pragma clang diagnostic pop
#else
  static_assert(std::is_trivially_default_constructible_v<T>,
                "before C++20, a device_global can only start as zeros");
#endif

  constexpr device_global(const device_global& other) : device_global(other, 0) {}
  template <typename Other, typename OtherProperties, std::enable_if_t<copies_from<Other>, int> = 0>
  constexpr device_global(const device_global<Other, OtherProperties>& other)
      : device_global(other, 0) {}
  device_global(const device_global&&) = delete;
  device_global& operator=(const device_global&) = delete;
  device_global& operator=(const device_global&&) = delete;

  T& get() noexcept { return value_; }
  const T& get() const noexcept { return value_; }
  operator T&() noexcept { return value_; }
  operator const T&() const noexcept { return value_; }

  template <access::decorated IsDecorated> auto get_multi_ptr() noexcept {
    return global_ptr<T, IsDecorated>(__builtin_addressof(value_));
  }
  template <access::decorated IsDecorated> auto get_multi_ptr() const noexcept {
    return global_ptr<const T, IsDecorated>(__builtin_addressof(value_));
  }

  device_global& operator=(const T& value) noexcept {
    detail::assign_value(value_, value);
    return *this;
  }

  template <typename U = T>
  auto operator[](std::ptrdiff_t index) noexcept -> decltype(std::declval<U&>()[index]) {
    return value_[index];
  }
  template <typename U = T>
  auto operator[](std::ptrdiff_t index) const noexcept
      -> decltype(std::declval<const U&>()[index]) {
    return value_[index];
  }

  T& operator->() noexcept { return value_; }
  const T& operator->() const noexcept { return value_; }

  template <typename Key> static constexpr bool has_property() {
    return Properties::template has_property<Key>();
  }
  template <typename Key> static constexpr auto get_property() {
    return Properties::template get_property<Key>();
  }

private:
  template <typename, typename> friend class device_global;

  template <typename Other, typename OtherProperties>
  constexpr device_global(const device_global<Other, OtherProperties>& other, int) : value_() {
    static_assert(copies_from<Other>, "a device_global with device_image_scope is no copy");
    detail::assign_value(value_, other.value_);
  }

  std::remove_const_t<T> value_;
  mutable cliffless::DeviceGlobalSlot<alignof(T)> slot_;
};

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL
