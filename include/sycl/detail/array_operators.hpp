// The operators and constructors that `vec`, its swizzles and `marray` share. Argument-dependent
// lookup finds the operators through `ArrayTag`; they cost nothing when a class is instantiated.
#pragma once

#include <sycl/detail/elementwise.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// A distinct type for each class, so that it never costs padding.
template <typename Array> struct ArrayTag {};

template <std::size_t Bytes>
using SignedOfSize = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t,
                       std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

/// The target of a conversion to the element type that exists for a single element only. A template
/// would not do, because no standard conversion could follow it.
struct NotAScalar {};
template <typename T, std::size_t Count>
using ScalarIfSingle = std::conditional_t<Count == 1, T, NotAScalar>;

// Constructors

template <typename Array, typename Part>
inline constexpr bool is_spliced =
    Elements<Part>::is_array && Elements<Part>::is_vec == Elements<Array>::is_vec &&
    std::is_same_v<ElementOf<Part>, ElementOf<Array>>;

/// Whether several scalars and shorter arrays together make an `Array`.
template <typename Array, typename... Parts>
inline constexpr bool are_parts_of =
    sizeof...(Parts) > 1 &&
    ((is_spliced<Array, Parts> || std::is_convertible_v<const Parts&, ElementOf<Array>>) && ...) &&
    (0 + ... + Elements<Parts>::count) == Elements<Array>::count;

template <typename T, typename... Parts> constexpr void concatenate(T* out, const Parts&... parts) {
  const auto append = [&out](const auto& part) {
    for (std::size_t i = 0; i < Elements<std::decay_t<decltype(part)>>::count; ++i)
      *out++ = static_cast<T>(detail::element(part, i));
  };
  (append(parts), ...);
}

// Operators

/// Whether a `T` can be the other operand of an `Array`: one of the same shape, or a scalar.
template <typename T, typename Array> constexpr bool is_array_operand() {
  if constexpr (Elements<Array>::is_array)
    return std::is_same_v<ValueOf<T>, ValueOf<Array>> ||
           std::is_convertible_v<const T&, ElementOf<Array>>;
  else
    return false;
}

template <typename Array, typename T> constexpr auto as_operand(const T& operand) {
  if constexpr (std::is_same_v<ValueOf<T>, Array>)
    return Array(operand);
  else
    return static_cast<ElementOf<Array>>(operand);
}

// The element types for which an operator exists. An marray may hold a class of the program's own.
template <typename T> using Any = std::true_type;
template <typename T> using Number = std::negation<std::is_same<T, std::byte>>;
template <typename T> using Ordered = std::bool_constant<!is_complex<T>>;
template <typename T> using RealNumber = std::bool_constant<Number<T>::value && !is_complex<T>>;
template <typename T>
using Countable = std::bool_constant<RealNumber<T>::value && !std::is_same_v<T, bool>>;
template <typename T> using Bits = std::bool_constant<!is_floating<T> && !is_complex<T>>;
template <typename T> using Integer = std::bool_constant<Number<T>::value && Bits<T>::value>;

template <template <typename> class Allows, typename L, typename R,
          typename Array = ValueOf<std::conditional_t<is_array_operand<R, L>(), L, R>>>
using CommonArray = std::enable_if_t<(is_array_operand<R, L>() || is_array_operand<L, R>()) &&
                                         Allows<ElementOf<Array>>::value,
                                     Array>;

template <template <typename> class Allows, typename T>
using IfArray = std::enable_if_t<Elements<T>::is_array && Allows<ElementOf<T>>::value, ValueOf<T>>;

/// What comparisons give. True is -1 in a vec.
template <typename Array>
using MaskOf = WithElement<Array, std::conditional_t<Elements<Array>::is_vec,
                                                     SignedOfSize<sizeof(ElementOf<Array>)>, bool>>;

#define CLIFFLESS_ARRAY_ARITHMETIC(op, Allows)                                                     \
  template <typename L, typename R, typename Array = CommonArray<Allows, L, R>>                    \
  constexpr Array operator op(const L& lhs, const R& rhs) {                                        \
    return detail::elementwise<Array>([](auto x, auto y) { return x op y; },                       \
                                      detail::as_operand<Array>(lhs),                              \
                                      detail::as_operand<Array>(rhs));                             \
  }                                                                                                \
  template <typename L, typename R, typename = IfArray<Allows, std::decay_t<L>>,                   \
            typename = std::enable_if_t<is_array_operand<R, std::decay_t<L>>()>>                   \
  constexpr auto& operator op## = (L && lhs, const R& rhs) {                                       \
    return lhs = lhs op rhs;                                                                       \
  }

#define CLIFFLESS_ARRAY_PREDICATE(op, Allows)                                                      \
  template <typename L, typename R, typename Array = CommonArray<Allows, L, R>>                    \
  constexpr MaskOf<Array> operator op(const L& lhs, const R& rhs) {                                \
    return detail::elementwise<MaskOf<Array>>([](auto x, auto y) { return x op y ? -1 : 0; },      \
                                              detail::as_operand<Array>(lhs),                      \
                                              detail::as_operand<Array>(rhs));                     \
  }

#define CLIFFLESS_ARRAY_UNARY(op, Allows)                                                          \
  template <typename T, typename Array = IfArray<Allows, T>>                                       \
  constexpr Array operator op(const T& operand) {                                                  \
    return detail::elementwise<Array>([](auto x) { return op x; }, operand);                       \
  }

#define CLIFFLESS_ARRAY_STEP(op)                                                                   \
  template <typename T, typename = IfArray<Countable, std::decay_t<T>>>                            \
  constexpr auto& operator op##op(T&& operand) {                                                   \
    return operand = detail::elementwise<ValueOf<std::decay_t<T>>>(                                \
               [](auto x) { return op##op x; }, operand);                                          \
  }                                                                                                \
  template <typename T, typename Array = IfArray<Countable, std::decay_t<T>>>                      \
  constexpr Array operator op##op(T&& operand, int) {                                              \
    const Array before = operand;                                                                  \
    op##op operand;                                                                                \
    return before;                                                                                 \
  }

CLIFFLESS_ARRAY_ARITHMETIC(+, Number)
CLIFFLESS_ARRAY_ARITHMETIC(-, Number)
CLIFFLESS_ARRAY_ARITHMETIC(*, Number)
CLIFFLESS_ARRAY_ARITHMETIC(/, Number)
CLIFFLESS_ARRAY_ARITHMETIC(%, Integer)
CLIFFLESS_ARRAY_ARITHMETIC(<<, Integer)
CLIFFLESS_ARRAY_ARITHMETIC(>>, Integer)
CLIFFLESS_ARRAY_ARITHMETIC(&, Bits)
CLIFFLESS_ARRAY_ARITHMETIC(|, Bits)
CLIFFLESS_ARRAY_ARITHMETIC(^, Bits)
CLIFFLESS_ARRAY_PREDICATE(&&, RealNumber)
CLIFFLESS_ARRAY_PREDICATE(||, RealNumber)
CLIFFLESS_ARRAY_PREDICATE(==, Any)
CLIFFLESS_ARRAY_PREDICATE(!=, Any)
CLIFFLESS_ARRAY_PREDICATE(<, Ordered)
CLIFFLESS_ARRAY_PREDICATE(>, Ordered)
CLIFFLESS_ARRAY_PREDICATE(<=, Ordered)
CLIFFLESS_ARRAY_PREDICATE(>=, Ordered)
CLIFFLESS_ARRAY_UNARY(+, Number)
CLIFFLESS_ARRAY_UNARY(-, Number)
CLIFFLESS_ARRAY_UNARY(~, Bits)
CLIFFLESS_ARRAY_STEP(+)
CLIFFLESS_ARRAY_STEP(-)

#undef CLIFFLESS_ARRAY_ARITHMETIC
#undef CLIFFLESS_ARRAY_PREDICATE
#undef CLIFFLESS_ARRAY_UNARY
#undef CLIFFLESS_ARRAY_STEP

template <typename T, typename Array = IfArray<RealNumber, T>>
constexpr MaskOf<Array> operator!(const T& operand) {
  return detail::elementwise<MaskOf<Array>>([](auto x) { return !x ? -1 : 0; }, operand);
}

} // namespace detail
CLIFFLESS_END_SYCL

// The names of the element types in the aliases, such as `uint4` and `mfloat3`.
// clang-format off
#define CLIFFLESS_FOR_EACH_ELEMENT_NAME(X)                                                         \
  X(char, std::int8_t) X(uchar, std::uint8_t) X(short, std::int16_t) X(ushort, std::uint16_t)      \
  X(int, std::int32_t) X(uint, std::uint32_t) X(long, std::int64_t) X(ulong, std::uint64_t)        \
  X(half, half) X(float, float) X(double, double)
// clang-format on

#define CLIFFLESS_ARRAY_ALIASES(Array, name, T)                                                    \
  using name##2 = Array<T, 2>;                                                                     \
  using name##3 = Array<T, 3>;                                                                     \
  using name##4 = Array<T, 4>;                                                                     \
  using name##8 = Array<T, 8>;                                                                     \
  using name##16 = Array<T, 16>;
