// What `range` and `id` share: their storage and their operators.
#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// Constructs the classes that only the implementation may construct.
struct Factory {
  template <typename T, typename... Arguments>
  static constexpr T make(const Arguments&... arguments) noexcept {
    return T(arguments...);
  }
};

/// The target of a conversion to `size_t` that exists in one dimension only. A template would not
/// do: `pointer[index]` and `int i = index` need an ordinary conversion function.
struct NotAnInteger {};
template <int Dimensions>
using SizeIfLinear = std::conditional_t<Dimensions == 1, std::size_t, NotAnInteger>;

struct IndexTag {};

template <int Dimensions> class IndexArray : IndexTag {
  static_assert(Dimensions >= 1 && Dimensions <= 3, "an index space has 1, 2 or 3 dimensions");

public:
  static constexpr int dimensions = Dimensions;

  constexpr std::size_t get(int dimension) const noexcept { return values_[dimension]; }
  constexpr std::size_t& operator[](int dimension) noexcept { return values_[dimension]; }
  constexpr std::size_t operator[](int dimension) const noexcept { return values_[dimension]; }

protected:
  template <typename... Sizes> constexpr IndexArray(Sizes... sizes) noexcept : values_{sizes...} {}

  std::size_t values_[Dimensions];
};

template <typename T> inline constexpr bool is_index = std::is_base_of_v<IndexTag, T>;

/// Whether a `T` can be the other operand of an `Index`. Floating-point operands are left to the
/// built-in operators, which a one-dimensional id reaches by its conversion.
template <typename T, typename Index> constexpr bool is_operand_of() {
  if constexpr (!is_index<Index>)
    return false;
  else if constexpr (std::is_class_v<T>)
    return std::is_convertible_v<const T&, Index>;
  else
    return std::is_convertible_v<T, std::size_t> && !std::is_floating_point_v<T>;
}

template <typename L, typename R>
using CommonIndex = std::enable_if_t<is_operand_of<R, L>() || is_operand_of<L, R>(),
                                     std::conditional_t<is_operand_of<R, L>(), L, R>>;

/// One dimension of an operand. An integer stands for itself in every dimension.
template <typename Index, typename T>
constexpr std::size_t component(const T& operand, int dimension) noexcept {
  if constexpr (std::is_class_v<T>) {
    const Index& index = operand;
    return index[dimension];
  } else {
    return static_cast<std::size_t>(operand);
  }
}

#define CLIFFLESS_INDEX_BINARY(op)                                                                 \
  template <typename L, typename R, typename Index = CommonIndex<L, R>>                            \
  constexpr CommonIndex<L, R> operator op(const L& lhs, const R& rhs) noexcept {                   \
    Index result;                                                                                  \
    for (int d = 0; d < Index::dimensions; ++d)                                                    \
      result[d] = component<Index>(lhs, d) op component<Index>(rhs, d);                            \
    return result;                                                                                 \
  }
#define CLIFFLESS_INDEX_ARITHMETIC(op)                                                             \
  CLIFFLESS_INDEX_BINARY(op)                                                                       \
  template <typename Index, typename R, typename = std::enable_if_t<is_operand_of<R, Index>()>>    \
  constexpr Index& operator op## = (Index & lhs, const R& rhs) noexcept {                          \
    return lhs = lhs op rhs;                                                                       \
  }
#define CLIFFLESS_INDEX_UNARY(op)                                                                  \
  template <typename Index, typename = std::enable_if_t<is_index<Index>>>                          \
  constexpr std::enable_if_t<is_index<Index>, Index> operator op(const Index& index) noexcept {    \
    return 0 op index;                                                                             \
  }                                                                                                \
  template <typename Index, typename = std::enable_if_t<is_index<Index>>>                          \
  constexpr Index& operator op##op(Index& index) noexcept {                                        \
    return index = index op 1;                                                                     \
  }                                                                                                \
  template <typename Index, typename = std::enable_if_t<is_index<Index>>>                          \
  constexpr Index operator op##op(Index& index, int) noexcept {                                    \
    const Index before = index;                                                                    \
    index = index op 1;                                                                            \
    return before;                                                                                 \
  }

CLIFFLESS_INDEX_ARITHMETIC(+)
CLIFFLESS_INDEX_ARITHMETIC(-)
CLIFFLESS_INDEX_ARITHMETIC(*)
CLIFFLESS_INDEX_ARITHMETIC(/)
CLIFFLESS_INDEX_ARITHMETIC(%)
CLIFFLESS_INDEX_ARITHMETIC(<<)
CLIFFLESS_INDEX_ARITHMETIC(>>)
CLIFFLESS_INDEX_ARITHMETIC(&)
CLIFFLESS_INDEX_ARITHMETIC(|)
CLIFFLESS_INDEX_ARITHMETIC(^)
CLIFFLESS_INDEX_BINARY(&&)
CLIFFLESS_INDEX_BINARY(||)
CLIFFLESS_INDEX_BINARY(<)
CLIFFLESS_INDEX_BINARY(>)
CLIFFLESS_INDEX_BINARY(<=)
CLIFFLESS_INDEX_BINARY(>=)
CLIFFLESS_INDEX_UNARY(+)
CLIFFLESS_INDEX_UNARY(-)

#undef CLIFFLESS_INDEX_BINARY
#undef CLIFFLESS_INDEX_ARITHMETIC
#undef CLIFFLESS_INDEX_UNARY

template <typename L, typename R, typename Index = CommonIndex<L, R>>
constexpr bool operator==(const L& lhs, const R& rhs) noexcept {
  bool equal = true;
  for (int d = 0; d < Index::dimensions; ++d)
    equal &= component<Index>(lhs, d) == component<Index>(rhs, d);
  return equal;
}

template <typename L, typename R, typename Index = CommonIndex<L, R>>
constexpr bool operator!=(const L& lhs, const R& rhs) noexcept {
  return !(lhs == rhs);
}

/// The position of `index` in row-major order.
template <int Dimensions>
constexpr std::size_t linearize(const IndexArray<Dimensions>& index,
                                const IndexArray<Dimensions>& extent) noexcept {
  if constexpr (Dimensions == 1)
    return index[0];
  else if constexpr (Dimensions == 2)
    return index[0] * extent[1] + index[1];
  else
    return (index[0] * extent[1] + index[1]) * extent[2] + index[2];
}

/// Asks an intrinsic for every dimension. Its axes are constants, in the reverse of SYCL's order.
template <typename Index, std::size_t (&intrinsic)(int) noexcept> Index from_axes() noexcept {
  if constexpr (Index::dimensions == 1)
    return Index(intrinsic(0));
  else if constexpr (Index::dimensions == 2)
    return Index(intrinsic(1), intrinsic(0));
  else
    return Index(intrinsic(2), intrinsic(1), intrinsic(0));
}

} // namespace detail
CLIFFLESS_END_SYCL
