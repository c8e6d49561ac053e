// Kernels use one flat address space, so every multi_ptr holds a plain pointer, and one template
// serves all decorations and `void`.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <sycl/access.hpp>

#include <iterator>

CLIFFLESS_BEGIN_SYCL

template <typename T> struct remove_decoration {
  using type = T;
};
template <typename T> using remove_decoration_t = typename remove_decoration<T>::type;

namespace detail {

/// Whether a pointer to `From` may become one to `To` by gaining const or by losing its type.
template <typename From, typename To>
inline constexpr bool is_weaker_pointee =
    std::is_convertible_v<From*, To*> &&
    (std::is_void_v<To> || std::is_same_v<std::remove_cv_t<From>, std::remove_cv_t<To>>);

/// The space of the core specification that another is a part of.
constexpr addrspace core_space(addrspace space) {
  return space > addrspace_generic ? addrspace_global : space;
}

constexpr bool contains_space(addrspace outer, addrspace inner) {
  return outer == inner || outer == core_space(inner) ||
         (outer == addrspace_generic && inner != addrspace::constant_space);
}

constexpr addrspace space_of(target where) {
  if (where == target::local) return addrspace_local;
  return where == target::constant_buffer ? addrspace::constant_space : addrspace_global;
}

template <typename T, access_mode Mode>
using AccessedElement = std::conditional_t<Mode == access_mode::read, const T, T>;

} // namespace detail

template <typename ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
class multi_ptr {
  static constexpr bool is_legacy = DecorateAddress == access::decorated::legacy;

  template <typename T, addrspace From>
  static constexpr bool converts_from =
      detail::is_weaker_pointee<T, ElementType> && detail::contains_space(Space, From);

  /// The casts that undo a conversion: from the generic address space, or from `void`.
  template <typename T, addrspace From>
  static constexpr bool casts_from =
      !converts_from<T, From> && detail::contains_space(From, Space) &&
      (detail::is_weaker_pointee<T, ElementType> ||
       (std::is_void_v<T> && (std::is_const_v<ElementType> || !std::is_const_v<T>)));

public:
  static constexpr bool is_decorated = DecorateAddress == access::decorated::yes;
  static constexpr access::address_space address_space = Space;

  using value_type = ElementType;
  using pointer = ElementType*;
  using reference = std::add_lvalue_reference_t<ElementType>;
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = std::ptrdiff_t;

  // The legacy interface's names.
  using element_type = ElementType;
  using pointer_t = pointer;
  using const_pointer_t = const ElementType*;
  using reference_t = reference;
  using const_reference_t = std::add_lvalue_reference_t<const ElementType>;

  multi_ptr() = default;
  multi_ptr(std::nullptr_t) noexcept {}

  template <bool Legacy = is_legacy, std::enable_if_t<Legacy, int> = 0>
  multi_ptr(pointer address) noexcept : address_(address) {}
  template <bool Legacy = is_legacy, std::enable_if_t<!Legacy, int> = 0>
  explicit multi_ptr(pointer address) noexcept : address_(address) {}

  template <typename T, addrspace From, access::decorated Kind,
            std::enable_if_t<converts_from<T, From>, int> = 0>
  multi_ptr(const multi_ptr<T, From, Kind>& other) noexcept : address_(other.get()) {}
  template <typename T, addrspace From, access::decorated Kind,
            std::enable_if_t<casts_from<T, From>, int> = 0>
  explicit multi_ptr(const multi_ptr<T, From, Kind>& other) noexcept
      : address_(static_cast<pointer>(other.get())) {}

  /// As in SYCL 1.2.1, a legacy pointer need not be const to view a read-only accessor.
  template <
      typename T, int Dimensions, access_mode Mode, target Target, access::placeholder Placeholder,
      typename Element = std::conditional_t<is_legacy || Target != target::device, T,
                                            detail::AccessedElement<T, Mode>>,
      addrspace From = Space == addrspace::ext_intel_global_device_space && Target == target::device
                           ? Space
                           : detail::space_of(Target),
      std::enable_if_t<converts_from<Element, From>, int> = 0>
  multi_ptr(const accessor<T, Dimensions, Mode, Target, Placeholder>& source)
      : address_(const_cast<T*>(static_cast<const T*>(source.get_pointer()))) {}

  template <typename T, int Dimensions,
            std::enable_if_t<converts_from<T, addrspace_local>, int> = 0>
  multi_ptr(const local_accessor<T, Dimensions>& source)
      : address_(static_cast<T*>(source.get_pointer())) {}

  reference operator*() const noexcept { return *address_; }
  pointer operator->() const noexcept { return address_; }
  reference operator[](difference_type index) const noexcept { return address_[index]; }

  pointer get() const noexcept { return address_; }
  pointer get_raw() const noexcept { return address_; }
  pointer get_decorated() const noexcept { return address_; }
  operator pointer() const noexcept { return address_; }

  /// A hint, which the devices' own prefetchers make needless.
  void prefetch(std::size_t) const noexcept {}

#define CLIFFLESS_POINTER_STEP(op)                                                                 \
  friend multi_ptr operator op(const multi_ptr& start, difference_type distance) noexcept {        \
    return multi_ptr(start.address_ op distance);                                                  \
  }                                                                                                \
  friend multi_ptr& operator op## = (multi_ptr & self, difference_type distance) noexcept {        \
    return self = self op distance;                                                                \
  }                                                                                                \
  friend multi_ptr& operator op##op(multi_ptr& self) noexcept { return self = self op 1; }         \
  friend multi_ptr operator op##op(multi_ptr& self, int) noexcept {                                \
    return multi_ptr(self.address_ op##op);                                                        \
  }

  CLIFFLESS_POINTER_STEP(+)
  CLIFFLESS_POINTER_STEP(-)
#undef CLIFFLESS_POINTER_STEP

  // The built-in operators compare a multi_ptr with another, or with a pointer.
#define CLIFFLESS_POINTER_COMPARISON(op)                                                           \
  friend bool operator op(const multi_ptr& lhs, std::nullptr_t) noexcept {                         \
    return (lhs.address_ != nullptr) op false;                                                     \
  }                                                                                                \
  friend bool operator op(std::nullptr_t, const multi_ptr& rhs) noexcept {                         \
    return false op(rhs.address_ != nullptr);                                                      \
  }

  CLIFFLESS_POINTER_COMPARISON(==)
  CLIFFLESS_POINTER_COMPARISON(!=)
  CLIFFLESS_POINTER_COMPARISON(<)
  CLIFFLESS_POINTER_COMPARISON(>)
  CLIFFLESS_POINTER_COMPARISON(<=)
  CLIFFLESS_POINTER_COMPARISON(>=)
#undef CLIFFLESS_POINTER_COMPARISON

private:
  pointer address_ = nullptr;
};

template <typename T, int Dimensions, access_mode Mode, target Target,
          access::placeholder Placeholder>
multi_ptr(accessor<T, Dimensions, Mode, Target, Placeholder>)
    -> multi_ptr<detail::AccessedElement<T, Mode>, detail::space_of(Target), access::decorated::no>;
template <typename T, int Dimensions>
multi_ptr(local_accessor<T, Dimensions>) -> multi_ptr<T, addrspace_local, access::decorated::no>;

template <access::address_space Space, access::decorated DecorateAddress, typename ElementType>
multi_ptr<ElementType, Space, DecorateAddress> address_space_cast(ElementType* address) noexcept {
  if constexpr (Space != addrspace_generic && Space != addrspace::constant_space)
    if (__cliffless_on_device())
      if (!__cliffless_may_be_in_space(address, static_cast<int>(detail::core_space(Space))))
        return nullptr;
  return multi_ptr<ElementType, Space, DecorateAddress>(address);
}

template <typename ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
multi_ptr<ElementType, Space, DecorateAddress> make_ptr(ElementType* address) noexcept {
  return sycl::address_space_cast<Space, DecorateAddress>(address);
}

#define CLIFFLESS_POINTER_ALIASES(name, space)                                                     \
  template <typename T, access::decorated Kind = access::decorated::legacy>                        \
  using name##_ptr = multi_ptr<T, addrspace::space, Kind>;                                         \
  template <typename T> using raw_##name##_ptr = name##_ptr<T, access::decorated::no>;             \
  template <typename T> using decorated_##name##_ptr = name##_ptr<T, access::decorated::yes>;

CLIFFLESS_POINTER_ALIASES(global, global_space)
CLIFFLESS_POINTER_ALIASES(local, local_space)
CLIFFLESS_POINTER_ALIASES(private, private_space)
CLIFFLESS_POINTER_ALIASES(generic, generic_space)

template <typename T> using constant_ptr = multi_ptr<T, addrspace::constant_space>;

CLIFFLESS_END_SYCL
